#pragma once

#include "frontend/graph/graph.h"

// A model works shapes out with small tensors. Where sizes are open, their elements are followed as
// expressions.

namespace lw::graph {

/// The elements of a computation's result; nothing unless it is small, and reads only constants and formulas.
std::optional<std::vector<Expr>> formulas_of(const Graph& graph, const Computation& computation,
                                             const std::vector<ValueId>& inputs);

/// The same for a view.
std::optional<std::vector<Expr>> formulas_of(const Value& source, const ops::View& view);

}  // namespace lw::graph
