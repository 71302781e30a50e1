#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Merges a matrix product that has small weights and many rows with the softmax or normalisation that alone
/// reads it. Threads divide such a product by rows anyway, so each can finish its rows while they are in the
/// cache.
std::vector<Node> fuse_product_normalization(const Graph& graph, std::vector<Node> nodes);

}  // namespace lw::graph
