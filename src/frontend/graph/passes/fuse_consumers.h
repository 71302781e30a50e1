#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Merges chains of `nodes` whose inner values nothing else reads. All of `nodes` lead to an output of
/// `graph`. The result is in a valid order, and keeps the views and concatenations.
std::vector<Node> fuse_consumers(const Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw::graph
