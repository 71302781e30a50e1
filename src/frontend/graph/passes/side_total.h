#pragma once

#include "frontend/graph/graph.h"

namespace lw::graph {

/// A copy of a node that starts by reducing several dimensions of its one input. The copy reduces the last of
/// them in a stage of its own, which can follow a producer that is cut along the others.
std::optional<Node> reduced_by_rows(Node node);

/// Adds a reduction of a group's result that others read too, which then becomes a side output.
Node with_total(const Node& group, const Node& total);

}  // namespace lw::graph
