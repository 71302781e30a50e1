#include "frontend/graph/sensitive_values.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <span>

#include "frontend/ops/sensitivity.h"
#include "support/base/weight_store.h"

namespace lw::graph {
namespace {

using ops::Sign;

/// For each node, the signs of its tensors. A view has its source's sign, and a concatenation the weakest of
/// its inputs'.
std::vector<ops::Signs> signs_by_node(const Graph& graph, const std::vector<Node>& nodes) {
  std::vector<Sign> by_value(graph.values().size(), Sign::Unknown);
  std::vector<ops::Signs> by_node;
  by_node.reserve(nodes.size());
  for (const Node& node : nodes) {
    ops::Signs& signs = by_node.emplace_back();
    if (const Computation* computation = node.computation()) {
      const std::vector<Tensor> arguments = computation->arguments();
      for (size_t i = 0; i < node.inputs.size(); ++i) signs[arguments[i].name] = by_value[node.inputs[i]];
      signs = ops::with_stage_signs(*computation, std::move(signs));
      by_value[node.output] = signs[arguments.back().name];
    } else if (node.recurrence() == nullptr) {
      by_value[node.output] =
          by_value[std::ranges::min(node.inputs, {}, [&](ValueId id) { return by_value[id]; })];
    }
  }
  return by_node;
}

bool has_hand_made_weights(const Graph& graph, const Node& node) {
  const Array* weights = nullptr;
  for (const ValueId input : node.inputs) {
    const std::optional<Constant>& constant = graph.value(input).constant;
    if (constant && (weights == nullptr || constant->buffer.size() > weights->size()))
      weights = &constant->buffer;
  }
  const auto is_whole_in_steps = [](double weight) {
    const double steps = weight * ops::kStepsOfHandMadeWeights;
    return steps == std::round(steps);
  };
  if (weights == nullptr || (weights->type() != DType::F32 && size_of(weights->type()) > 2) ||
      weights->type() == DType::Bool)
    return false;
  const PageOutAfter scan(*weights);
  if (weights->type() == DType::F32)
    return std::ranges::all_of(std::span(weights->data<float>(), weights->size()), is_whole_in_steps);
  // Quantised weights are whole numbers, which their scale may leave whole.
  return !is_half(weights->type()) ||
         std::ranges::all_of(std::views::iota(int64_t{0}, weights->size()), [&](int64_t i) {
           return is_whole_in_steps(Scalar::read(weights->type(), weights->data(), i).real());
         });
}

}  // namespace

std::vector<bool> sensitive_values(const Graph& graph, const std::vector<Node>& nodes) {
  const std::vector<ops::Signs> signs = signs_by_node(graph, nodes);
  std::vector<bool> sensitive(graph.values().size(), false);
  for (const Node& node : std::views::reverse(nodes)) {
    const Computation* computation = node.computation();
    if (computation == nullptr) {
      for (const ValueId input : node.inputs) sensitive[input] = sensitive[input] || sensitive[node.output];
      continue;
    }
    const std::vector<Tensor> arguments = computation->arguments();
    std::set<Symbol> tensors;
    if (sensitive[node.output]) tensors.insert(arguments.back().name);
    if (node.side_output && sensitive[*node.side_output]) tensors.insert(arguments[node.inputs.size()].name);
    const bool is_hand_made = has_hand_made_weights(graph, node);
    tensors = ops::sensitive_tensors(*computation, signs[&node - nodes.data()], std::move(tensors),
                                     is_hand_made ? ops::Weights::HandMade : ops::Weights::Trained);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (tensors.contains(arguments[i].name)) sensitive[node.inputs[i]] = true;
    }
    if (is_hand_made) sensitive[node.output] = true;
  }
  return sensitive;
}

}  // namespace lw::graph
