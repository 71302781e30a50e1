#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Moves reshapes and transposes down past the pointwise nodes that read them, and reshapes also past nodes
/// that work on rows, so that those nodes stand next to their producer and can be fused with it. Views that
/// undo each other vanish. Some of the nodes returned may be unused.
std::vector<Node> sink_views(Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw::graph
