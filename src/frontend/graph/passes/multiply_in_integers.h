#pragma once

#include "frontend/graph/graph.h"

namespace lw::graph {

/// The node has its widenings inlined. Only a sum that cannot overflow is moved from floats to integers.
void multiply_in_integers(const Graph& graph, Node& node);

}  // namespace lw::graph
