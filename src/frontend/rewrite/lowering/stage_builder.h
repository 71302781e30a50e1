#pragma once

#include <unordered_set>

#include "frontend/rewrite/lowering/symbolic_value.h"
#include "frontend/rewrite/lowering/trace.h"

namespace lw::rise {

/// Turns symbolic values into stages, and keeps the loops that are open while they are evaluated.
class StageBuilder {
 public:
  [[nodiscard]] Indices& indices() { return trace_.indices; }

  /// Notes that the stage being made runs a loop of the term at this index.
  void enter_loop(const Expr& index, const Size& length, Primitive primitive);

  /// Makes a stage for each leaf of a value, and gives the value as it is read from them.
  Symbolic store(const Type& type, const std::function<Symbolic()>& evaluate, Role role = Role::Temporary);
  Symbolic table(const Label& table);

  struct Fold {
    Primitive primitive;
    Type type;
    Size length;
    Symbolic first;
    /// The next accumulator, from the last one and the position.
    std::function<Symbolic(const Symbolic&, const Expr&)> step;
  };
  /// One number of a fold's result. Nothing unless that is a sum, product, minimum or maximum of terms that
  /// do not read the accumulator.
  std::optional<Expr> reduction(const Fold& fold, const Symbolic::Path& path);
  /// Any fold, as a stage that keeps every accumulator in turn.
  Symbolic recurrence(const Fold& fold);
  /// Pins the stages that the latest `store` has made for a value of this type.
  void pin_latest(const Type& type);

  /// Without the stages that no output needs.
  Trace finish() &&;

 private:
  Symbol new_name();
  [[nodiscard]] const TracedStage* producer(Symbol tensor) const;
  [[nodiscard]] bool depends_on(const Expr& expr, Symbol tensor) const;
  /// Gives a stage an axis for each index that it takes from around it, and returns those indices.
  std::vector<Expr> capture(TracedStage& stage, size_t mark);
  /// Moves the reduction that `load` reads into a stage, and returns its terms.
  Expr absorb(TracedStage& stage, const Expr& load);
  void absorb_only_reduction(TracedStage& stage, size_t mark);
  /// Whether it reads a plain reduction that was made after `mark`.
  bool may_absorb(const Expr& load, size_t mark);

  Trace trace_;
  std::vector<TracedLoop> open_loops_;
  /// The loads of what `reduction` has made, which a reader may take over.
  std::unordered_set<Expr> bare_reductions_;
  size_t loops_made_ = 0;
  size_t names_made_ = 0;
};

}  // namespace lw::rise
