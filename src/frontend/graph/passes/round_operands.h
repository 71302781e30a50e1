#pragma once

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Has the f32 contractions among the graph's own `nodes` multiply bf16. It adds widenings, which must be
/// inlined.
std::vector<Node> round_operands(Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw::graph
