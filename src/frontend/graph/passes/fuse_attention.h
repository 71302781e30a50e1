#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Makes one node of each attention: a product of two computed values, any nodes that work on its result row
/// by row, and a second such product that sums along those rows. The scores become temporaries, of which a
/// schedule needs only a few rows at a time.
std::vector<Node> fuse_attention(const Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw::graph
