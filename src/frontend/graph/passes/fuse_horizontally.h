#pragma once

#include <vector>

#include "frontend/graph/decisions.h"

namespace lw::graph {

/// Makes one node of contractions that do the same to the same inputs with different weights, as the
/// projections of queries, keys and values do. Their weights are joined at load, and each former result
/// becomes a slice of the one.
std::vector<Node> fuse_horizontally(Graph& graph, const std::vector<Node>& nodes,
                                    const MayChange& may_change);

}  // namespace lw::graph
