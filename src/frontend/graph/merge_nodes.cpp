#include "frontend/graph/merge_nodes.h"

#include <unordered_map>

#include "frontend/graph/edit.h"

namespace lw::graph {
namespace {

Symbol tensor_for(ValueId value) { return fmt::format("v{}", value); }

/// The node's computation, with its arguments named after the graph's values and its temporaries made unique.
Computation with_graph_names(const Node& node) {
  Computation computation = std::get<Computation>(node.definition);
  std::unordered_map<Symbol, Symbol> names;
  auto input = node.inputs.begin();
  for (Tensor& tensor : computation.tensors) {
    Symbol name = tensor_for(node.output);
    if (tensor.role == Role::Temporary) name = name.dot(tensor.name.str());
    if (tensor.role == Role::Input || tensor.role == Role::Constant) name = tensor_for(*input++);
    names.emplace(tensor.name, name);
    tensor.name = name;
  }
  for (Stage& stage : computation.stages) {
    for (Symbol& output : stage.outputs) output = names.at(output);
  }
  rewrite_loads(computation, [&](const Expr& load) {
    return Expr::load(names.at(load.name()), load.type(), load.args());
  });
  return computation;
}

}  // namespace

Node merge_nodes(std::span<const Node* const> nodes) {
  Node result{.output = nodes.back()->output, .preference = nodes.front()->preference};
  Computation merged;
  for (const Node* node : nodes) {
    for (const Origin& origin : node->origins) {
      if (result.origins.empty() || result.origins.back() != origin) result.origins.push_back(origin);
    }
    Computation part = with_graph_names(*node);
    auto input = node->inputs.begin();
    for (Tensor& tensor : part.tensors) {
      if (tensor.role == Role::Input || tensor.role == Role::Constant) {
        const ValueId source = *input++;
        if (merged.find(tensor.name) != nullptr) continue;
        result.inputs.push_back(source);
      }
      if (tensor.role == Role::Output && node != nodes.back()) tensor.role = Role::Temporary;
      merged.tensors.push_back(std::move(tensor));
    }
    merged.stages.insert(merged.stages.end(), part.stages.begin(), part.stages.end());
  }
  result.definition = std::move(merged);
  return result;
}

}  // namespace lw::graph
