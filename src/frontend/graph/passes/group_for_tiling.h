#pragma once

#include "frontend/graph/decisions.h"

namespace lw::graph {

/// Makes one node of each contraction and the reductions that could follow it a piece at a time. It goes by
/// structure alone. Whether the stages then share a tile is for the scheduler to say, which knows the caches.
/// A group may have a side output, which only layout knows of, so this pass comes last.
std::vector<Node> group_for_tiling(const Graph& graph, const std::vector<Node>& nodes,
                                   const MayChange& may_change);

}  // namespace lw::graph
