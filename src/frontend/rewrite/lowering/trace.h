#pragma once

#include "compiler/ir/computation.h"
#include "frontend/rewrite/language/term.h"
#include "frontend/rewrite/lowering/indices.h"

namespace lw::rise {

/// A map or a fold of the term, and the index at which a stage runs it.
struct TracedLoop {
  Expr index;
  Size length;
  Primitive primitive;
  /// Tells it from all others in the trace.
  size_t id;
};

/// A Stage whose sizes are still symbolic. Its axes are variables of the trace's Indices.
struct TracedStage {
  std::vector<Symbol> outputs;
  Role role = Role::Temporary;
  std::vector<Expr> axes;
  /// How many of the first axes stand for indices of the loops around it.
  size_t captured = 0;
  /// The axes of its reduction, if it has one.
  std::vector<Expr> over;
  Op combine = Op::Add;
  bool is_recurrence = false;
  std::vector<Expr> values;
  /// What becomes of the reduction's result, which is the variable `total()` in it.
  std::optional<Expr> epilogue;

  /// Outermost first.
  std::vector<TracedLoop> loops;
  /// The innermost loop of another stage that it depends on.
  std::optional<size_t> inside;
  /// Whether the term says where it is computed, as `toMem` does.
  bool is_pinned = false;
  /// A dimension of which this many consecutive elements lie innermost.
  std::optional<std::pair<size_t, Size>> panel;

  static Symbol total() { return "%total"; }
  /// `values`, and the epilogue.
  [[nodiscard]] std::vector<Expr*> expressions();
};

struct Trace {
  Indices indices;
  /// Each reads only earlier ones and itself.
  std::vector<TracedStage> stages;
};

/// Evaluates a closed term symbolically: an array is a function from an index to a value, so a view becomes
/// index arithmetic. A toMem becomes a stage, and so does a fold.
Trace trace(const Term& term);

/// Makes one axis of any two that only ever come as `high * radix + low`, so that splits leave their mark on
/// the loops alone. The stages then depend on no tile size, and need none to divide.
void merge_axes(Trace& trace);

}  // namespace lw::rise
