#pragma once

#include "frontend/graph/layers.h"

namespace lw::graph {

/// Of the nodes that it adds. No node of a model is without a name.
inline Origin origin_of_rounding() { return {"Round", ""}; }

/// Gives layers among the graph's own `nodes` their formats. It adds widenings, which must be inlined.
std::vector<Node> lower_precision(Graph& graph, std::vector<Node> nodes, const LayerFormats& formats);

}  // namespace lw::graph
