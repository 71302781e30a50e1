#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Joins a convolution to the pool that alone reads it, so that a schedule can make the image between them a
/// piece at a time, in the cache. A convolution that has variants stays apart: they gain more.
std::vector<Node> fuse_convolution_pool(const Graph& graph, std::vector<Node> nodes);

}  // namespace lw::graph
