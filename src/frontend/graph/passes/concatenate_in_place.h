#pragma once

#include <vector>

#include "frontend/graph/decisions.h"

namespace lw::graph {

/// Turns concatenations into nodes that compute nothing: their inputs are written where they belong. A
/// concatenation of values that lie side by side in a longer one shares its memory. A part that must lie
/// elsewhere is copied; if that is half of the elements or more, the node stays as it is.
std::vector<Node> concatenate_in_place(Graph& graph, std::vector<Node> nodes, const MayChange& may_change);

}  // namespace lw::graph
