#pragma once

#include <vector>

#include "graph/graph.h"

namespace lw {

/// Merges chains of `nodes` whose inner values nothing else reads. All of `nodes` lead to an output of
/// `graph`. The result is in a valid order, and keeps the views and joins.
std::vector<Node> fuse(const Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw
