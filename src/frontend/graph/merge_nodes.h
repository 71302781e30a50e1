#pragma once

#include <span>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// One node that runs the stages of these computing nodes in turn, and gives the last one's result. The
/// other results become temporaries, and a value that is read several times becomes one argument. Equal
/// origins that follow each other count once.
Node merge_nodes(std::span<const Node* const> nodes);

}  // namespace lw::graph
