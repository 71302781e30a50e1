#pragma once

#include <deque>
#include <list>
#include "session/engine/session_compiler.h"
#include "session/engine/shape_cache.h"
#include "support/base/background.h"

namespace lw::engine {

/// Finds or makes the code for each call of a model that is one graph. Safe to use from several threads.
///
/// The first shape mostly gets code of its own. The second gets code for a wide range of shapes, so that no
/// later call waits. A shape that then recurs gets its own code too, which is made in the background.
class Dispatcher {
 public:
  using Inputs = std::span<const Array* const>;
  /// For each input; null where nothing is known.
  using InputVariations = std::span<const model::Variations* const>;

  struct Match {
    std::shared_ptr<SharedExecutable> executable;
    Shape open_sizes;
  };

  /// All three outlive this, though `background` must be stopped before this is destroyed.
  Dispatcher(const model::Model& model, SessionCompiler& compiler, Background& background)
      : model_(model), compiler_(compiler), background_(background) {}

  /// Counts as a call. Refuses shapes that the model does not allow.
  Match find(Inputs inputs, InputVariations variations);

  // These compile ahead, under `SessionCompiler::compiling`.

  /// The code for these shapes alone. `values` holds at least the inputs that decide a shape.
  std::shared_ptr<SharedExecutable> exact(const ShapeKey& key, const NamedArrays& values);
  /// Compiles for the ranges in the session's options, and gives the code for their typical sizes.
  std::shared_ptr<SharedExecutable> declared();

 private:
  /// Remembers a call, and says whether its shape has now come often enough for code of its own.
  bool note(const ShapeKey& key);
  std::optional<Match> find_range(const ShapeKey& key);
  Match compile_for(const ShapeKey& key, Inputs inputs, InputVariations variations);

  std::shared_ptr<SharedExecutable> add_range(model::ModelPlan plan);
  void add_range_of_steps(const model::ShapeRange& range);
  void compile_later(const ShapeKey& key, Inputs inputs);
  [[nodiscard]] NamedArrays named(Inputs inputs) const;

  const model::Model& model_;
  SessionCompiler& compiler_;
  Background& background_;
  ShapeCache exact_;

  /// Held while a caller waits for code, so that callers who bring the same new shape compile it once.
  std::mutex compiling_;
  int refusals_ = 0;
  std::vector<std::shared_ptr<SharedExecutable>> declared_;
  /// The keys for which a caller has waited, the latest first.
  std::deque<ShapeKey> compiled_;

  ForkSafeMutex mutex_;
  /// The calls that open code has served, the shapes that have recurred among them, and that code. In each,
  /// the latest comes first.
  std::deque<ShapeKey> calls_;
  std::deque<ShapeKey> asked_for_;
  std::list<std::shared_ptr<SharedExecutable>> ranges_;
  /// Goes before those. Code that is scheduled for many rows reads its weights too slowly for one.
  std::shared_ptr<SharedExecutable> steps_;
};

}  // namespace lw::engine
