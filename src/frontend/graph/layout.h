#pragma once

#include <vector>

#include "frontend/graph/plan.h"

namespace lw::graph {

/// A computation whose arguments have their strides and their places.
struct PlacedCall {
  std::vector<Origin> origins;
  Computation computation;
  /// In the arena, `index` numbers a buffer and `offset` counts from its start.
  std::vector<Operand> operands;
  std::string result;
  /// What it computes; nothing for a copy.
  std::optional<ValueId> value;
  Expr steps = 1;
};

struct Placement {
  std::vector<PlacedCall> calls;
  std::vector<Array> constants;
  /// The size of each buffer in the arena.
  std::vector<size_t> buffer_bytes;
};

/// Chooses the strides of every computed value, and turns each view into an offset and strides on the
/// arguments of its readers. Puts the inputs of a concatenation side by side. Adds a copy where no strides
/// will do.
Placement lay_out(const Graph& graph, const std::vector<Node>& nodes, PlanMode mode);

}  // namespace lw::graph
