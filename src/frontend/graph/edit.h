#pragma once

#include <functional>
#include <unordered_set>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Replaces each load in every stage with what `rule` gives for it.
void rewrite_loads(Computation& computation, const std::function<Expr(const Expr&)>& rule);

/// Removes the stages and inputs on which no output depends.
void remove_unused(Computation& computation);

/// The same for a computing node, which also forgets the values that it no longer reads.
void remove_unused(Node& node);

/// The tensors that depend on an input that is not constant, or on an open size.
std::unordered_set<Symbol> varying_tensors(const Computation& computation);

/// A computation whose one output is a copy of its one argument.
Computation copy_of(const Value& value);

/// By value: how many inputs of `nodes`, and outputs of the graph, it is.
std::vector<int> count_uses(const Graph& graph, const std::vector<Node>& nodes);

/// The nodes that lead to an output or to an update in place.
std::vector<Node> live_nodes(const Graph& graph, const std::vector<Node>& nodes);

}  // namespace lw::graph
