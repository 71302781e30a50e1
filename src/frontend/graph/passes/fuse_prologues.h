#pragma once

#include <vector>

#include "frontend/graph/decisions.h"

namespace lw::graph {

/// Merges a cheap pointwise node into the contraction or window that alone reads it, whose schedule can then
/// compute it a tile at a time.
std::vector<Node> fuse_prologues(const Graph& graph, std::vector<Node> nodes, const MayChange& may_change);

}  // namespace lw::graph
