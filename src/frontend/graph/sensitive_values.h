#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// By value: whether it must be computed as written, with no variant. That is so if it is sensitive
/// (frontend/ops/sensitivity.h), as a convolution that a later node quantises is, or if its node's weights
/// are made by hand.
std::vector<bool> sensitive_values(const Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw::graph
