#pragma once

#include <map>
#include <set>
#include "session/engine/loaded_model.h"

namespace lw::engine {

/// A session's model, in each of the forms that its runs have needed: with some weights as inputs, or with
/// some outputs in the place of inputs. Safe to use from several threads.
class ModelForms {
 public:
  /// By output: the input that it overwrites.
  using Places = std::map<std::string, std::string>;

  ModelForms(std::unique_ptr<const model::Model> model, SessionCompiler& compiler, Background& background)
      : compiler_(compiler), background_(background), as_given_(std::move(model), compiler, background) {}

  [[nodiscard]] LoadedModel& as_given() { return as_given_; }
  [[nodiscard]] const model::Model& model() const { return as_given_.model(); }

  // As in Session.
  std::vector<Array> run(const NamedArrays& inputs);
  std::vector<Value> run(const loopwright::NamedValues& inputs);
  std::vector<Array> run_in_place(const NamedArrays& inputs, const Places& places);
  void run_into(const NamedArrays& inputs, std::span<const Array> outputs);

 private:
  /// The weights that are overridden, and the places.
  using Form = std::pair<std::set<std::string>, Places>;

  /// `inputs` are NamedArrays or NamedValues. The outputs that have places are left out.
  template <typename Inputs>
  auto run_with(const Inputs& inputs, const Places& places);
  LoadedModel& loaded_as(const Form& form);

  SessionCompiler& compiler_;
  Background& background_;
  LoadedModel as_given_;
  ForkSafeMutex mutex_;
  std::map<Form, std::unique_ptr<LoadedModel>> others_;
  /// The places for which outputs have to be copied.
  std::set<Places> copied_;
};

}  // namespace lw::engine
