#pragma once

#include <vector>

#include "graph/graph.h"

namespace lw {

/// Joins a 1 x 1 convolution to the depthwise one that alone reads it, so that a schedule can make the image
/// between them a piece at a time, in the cache.
std::vector<Node> feed_windows(const Graph& graph, std::vector<Node> nodes);

}  // namespace lw
