#pragma once

#include "frontend/graph/graph.h"

namespace lw::graph {

/// `nodes` are some of the graph's own, or were made from those. The widenings stay, for `live_nodes` to
/// drop.
std::vector<Node> inline_widenings(const Graph& graph, std::vector<Node> nodes);

}  // namespace lw::graph
