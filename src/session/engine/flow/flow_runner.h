#pragma once

#include <unistd.h>
#include <map>
#include <random>
#include "frontend/onnx/flow.h"
#include "session/engine/dispatcher.h"
#include "session/engine/flow/routine.h"

namespace lw::engine {

/// Runs a model that has a flow. Each piece is compiled when a run first comes to it, and has a dispatcher of
/// its own. Safe to use from several threads.
class FlowRunner {
 public:
  /// Sees each piece before it runs.
  using Observer = std::function<void(const model::Model& piece, Dispatcher::Inputs inputs)>;

  /// As for a Dispatcher. `seed` is for the random operators that have none.
  FlowRunner(const model::Model& model, SessionCompiler& compiler, Background& background,
             std::uint64_t seed);

  /// `inputs` have been checked, and `variations` has an entry for each.
  std::vector<Value> run(std::vector<Value> inputs, std::span<const model::Variations> variations,
                         const Observer& observe = {});

  /// Has the operators that have a seed give their first numbers again.
  void restart_random_numbers();

 private:
  class Run;

  struct Piece {
    std::unique_ptr<const model::Model> model;
    std::unique_ptr<Dispatcher> dispatcher;
  };

  /// The types of a piece's inputs are not known before it first runs.
  const Piece& piece_for(size_t index, Dispatcher::Inputs inputs);
  /// A random operator's numbers follow from its seed, and from how often it has run.
  Array next_random_key(const importer::FileNode& node);

  const model::Model& model_;
  const importer::Flow& flow_;
  SessionCompiler& compiler_;
  Background& background_;

  ForkSafeMutex mutex_;
  std::vector<Piece> pieces_;
  std::mt19937_64 unseeded_;
  /// The child of a fork must not repeat the numbers of its parent.
  pid_t seeded_in_ = getpid();
  std::map<const importer::FileNode*, std::mt19937_64> seeded_;
};

}  // namespace lw::engine
