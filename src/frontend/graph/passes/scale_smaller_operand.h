#pragma once

#include "frontend/graph/graph.h"

namespace lw::graph {

std::vector<Node> scale_smaller_operand(Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw::graph
