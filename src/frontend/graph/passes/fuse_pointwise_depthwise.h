#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Joins a 1 x 1 convolution to the depthwise one that alone reads it, so that a schedule can make the image
/// between them a piece at a time, in the cache.
std::vector<Node> fuse_pointwise_depthwise(const Graph& graph, std::vector<Node> nodes);

}  // namespace lw::graph
