#pragma once

#include "session/engine/flow/flow_runner.h"

namespace lw::engine {

/// A model with the code that has been made for it. Safe to use from several threads.
class LoadedModel {
 public:
  /// As for a Dispatcher.
  LoadedModel(std::unique_ptr<const model::Model> model, SessionCompiler& compiler, Background& background);

  [[nodiscard]] const model::Model& model() const { return *model_; }

  /// `into` is as for a Runner, and not for a model that has a flow.
  std::vector<Array> run(const NamedArrays& inputs, std::span<const Array> into = {});
  std::vector<Value> run(const loopwright::NamedValues& inputs);

  // These are called under `SessionCompiler::compiling`.

  /// Compiles what the session's options settle, if they do.
  void compile_ahead();
  /// The code for the session's options, which must settle it.
  std::shared_ptr<const Executable> for_options();
  /// Code of fixed sizes for these inputs, as `fixed_plan` describes it for a model that has a flow.
  std::shared_ptr<const Executable> for_inputs(const NamedArrays& inputs);

 private:
  std::unique_ptr<const model::Model> model_;
  SessionCompiler& compiler_;
  std::vector<model::Variations> variations_;
  std::vector<const model::Variations*> variations_by_address_;
  /// One of these two is set.
  std::optional<Dispatcher> dispatcher_;
  std::optional<FlowRunner> flow_;
};

}  // namespace lw::engine
