#include "frontend/graph/edit.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "compiler/ir/traverse.h"
#include "frontend/ops/elementwise.h"

namespace lw::graph {

void rewrite_loads(Computation& computation, const std::function<Expr(const Expr&)>& rule) {
  for (Stage& stage : computation.stages) {
    for (Expr& value : stage.values) {
      value = rewrite(value, [&](const Expr& expr) { return expr.is_load() ? rule(expr) : expr; });
    }
  }
}

void remove_unused(Computation& computation) {
  std::unordered_set<Symbol> used;
  for (const Tensor& tensor : computation.tensors) {
    if (tensor.role == Role::Output) used.insert(tensor.name);
  }
  for (const Stage& stage : std::views::reverse(computation.stages)) {
    if (std::ranges::none_of(stage.outputs, [&](Symbol output) { return used.contains(output); })) continue;
    used.insert(stage.outputs.begin(), stage.outputs.end());
    for (const Expr& load : stage.loads()) used.insert(load.name());
  }
  std::erase_if(computation.stages, [&](const Stage& stage) { return !used.contains(stage.name()); });
  std::erase_if(computation.tensors, [&](const Tensor& tensor) { return !used.contains(tensor.name); });
}

void remove_unused(Node& node) {
  auto& computation = std::get<Computation>(node.definition);
  std::unordered_map<Symbol, ValueId> sources;
  for (const Tensor& argument : computation.arguments()) {
    if (argument.role != Role::Output) sources.emplace(argument.name, node.inputs.at(sources.size()));
  }
  remove_unused(computation);
  node.inputs.clear();
  for (const Tensor& argument : computation.arguments()) {
    if (argument.role != Role::Output) node.inputs.push_back(sources.at(argument.name));
  }
}

std::unordered_set<Symbol> varying_tensors(const Computation& computation) {
  std::unordered_set<Symbol> varying;
  for (const Tensor& tensor : computation.tensors) {
    if (tensor.role == Role::Input) varying.insert(tensor.name);
  }
  for (const Stage& stage : computation.stages) {
    const auto varies = [&](const Expr& load) { return varying.contains(load.name()); };
    // Computed ahead, a stage would fill all of its room, where an index may fail that no run uses.
    const auto checks = [](const Expr& value) { return contains(value, Op::CheckIndex); };
    const bool checks_slack = stage.has_bounds() && std::ranges::any_of(stage.values, checks);
    if (stage.reads_open_size() || checks_slack || std::ranges::any_of(stage.loads(), varies))
      varying.insert(stage.outputs.begin(), stage.outputs.end());
  }
  return varying;
}

Computation copy_of(const Value& value) {
  Computation computation = ops::copy({value.type, value.shape});
  computation.stages.front().axes = ops::axes_over(value.tensor_type());
  if (value.constant) computation.tensors.front().role = Role::Constant;
  computation.tensors.back().role = Role::Output;
  return computation;
}

std::vector<Node> live_nodes(const Graph& graph, const std::vector<Node>& nodes) {
  std::vector<bool> needed(graph.values().size(), false);
  for (const ValueId output : graph.outputs()) needed[output] = true;
  std::vector<Node> live;
  for (const Node& node : std::views::reverse(nodes)) {
    if (!needed[node.output] && node.update() == nullptr) continue;
    for (const ValueId input : node.inputs) needed[input] = true;
    live.push_back(node);
  }
  std::ranges::reverse(live);
  return live;
}

std::vector<int> count_uses(const Graph& graph, const std::vector<Node>& nodes) {
  std::vector<int> uses(graph.values().size());
  for (const ValueId output : graph.outputs()) ++uses[output];
  for (const Node& node : nodes) {
    for (const ValueId input : node.inputs) ++uses[input];
  }
  return uses;
}

}  // namespace lw::graph
