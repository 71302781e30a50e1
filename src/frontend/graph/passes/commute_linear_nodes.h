#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Swaps two linear reductions in a row that mix different dimensions, such as an average pool and a 1 x 1
/// convolution, where that takes fewer operations. Their biases are added after both.
std::vector<Node> commute_linear_nodes(Graph& graph, std::vector<Node> nodes);

}  // namespace lw::graph
