#pragma once

#include <vector>

#include "graph/graph.h"

namespace lw {

/// Joins a convolution to the pool that alone reads it, so that a schedule can make the image between them a
/// piece at a time, in the cache. A convolution that has variants stays apart: they gain more.
std::vector<Node> feed_pools(const Graph& graph, std::vector<Node> nodes);

}  // namespace lw
