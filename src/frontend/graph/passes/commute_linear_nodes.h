#pragma once

#include <vector>

#include "frontend/graph/decisions.h"

namespace lw::graph {

/// Swaps two linear reductions in a row that mix different dimensions, such as an average pool and a 1 x 1
/// convolution, where that takes fewer operations. Their biases are added after both.
std::vector<Node> commute_linear_nodes(Graph& graph, std::vector<Node> nodes, const MayChange& may_change);

}  // namespace lw::graph
