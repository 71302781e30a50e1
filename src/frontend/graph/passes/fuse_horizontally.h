#pragma once

#include <vector>

#include "graph/graph.h"

namespace lw {

/// Makes one node of contractions that do the same to the same inputs with different weights, as the
/// projections of queries, keys and values do. Their weights are joined at load, and each former result
/// becomes a slice of the one.
std::vector<Node> merge_siblings(Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw
