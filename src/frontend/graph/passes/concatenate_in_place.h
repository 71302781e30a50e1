#pragma once

#include <vector>

#include "graph/graph.h"

namespace lw {

/// Turns concatenations into joins, whose inputs are written where they belong. A concatenation of values
/// that lie side by side in a longer one shares its memory. A part that must lie elsewhere is copied; if
/// that is half of the elements or more, the node stays as it is.
std::vector<Node> join_in_place(Graph& graph, std::vector<Node> nodes);

}  // namespace lw
