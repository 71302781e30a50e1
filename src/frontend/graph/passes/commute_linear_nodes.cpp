// Swaps two linear nodes where that takes fewer operations.
//
//   Conv 1x1 -> AveragePool 2x2  =>  AveragePool 2x2 -> Conv 1x1, on a quarter of the pixels

#include "frontend/graph/passes/commute_linear_nodes.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/ir/interpreter.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/linear_map.h"
#include "frontend/ops/elementwise.h"

namespace lw::graph {
namespace {

/// The tensor to which the last stage adds constants, if that is all it does.
std::optional<Symbol> unbiased_tensor(const Computation& computation) {
  const Stage& last = computation.stages.back();
  const Expr& value = last.values.front();
  if (last.reduction || value.op() != Op::Add || !value.arg(0).is_load()) return std::nullopt;
  const Tensor& sum = computation.tensor(value.arg(0).name());
  const auto is_constant = [&](const Expr& load) {
    return computation.tensor(load.name()).role == Role::Constant;
  };
  if (sum.role != Role::Temporary || sum.shape != extents_of(last.axes) ||
      value.arg(0) != sum(vars_of(last.axes)) || !std::ranges::all_of(loads_in(value.arg(1)), is_constant))
    return std::nullopt;
  return sum.name;
}

/// A reducing node, less its bias.
std::optional<LinearMap> linear_part(Node node) {
  if (node.computation() == nullptr) return std::nullopt;
  auto& computation = std::get<Computation>(node.definition);
  if (std::ranges::none_of(computation.stages,
                           [](const Stage& stage) { return stage.reduction.has_value(); }))
    return std::nullopt;
  if (const std::optional<Symbol> sum = unbiased_tensor(computation)) {
    computation.tensor(computation.stages.back().name()).role = Role::Temporary;
    computation.tensor(*sum).role = Role::Output;
    remove_unused(node);
  }
  return LinearMap::of(std::move(node));
}

/// Whether a mean of ones is one everywhere, so that a bias passes through it. Counted padding spoils that.
bool keeps_constants(const LinearMap& map, size_t rank) {
  if (map.node().inputs.size() != 1) return false;
  Computation probe = std::get<Computation>(map.resized(Shape(rank, 1), 0, 0).definition);
  constexpr double kMostInterpreted = 1 << 20;
  if (probe.flops() > kMostInterpreted) return false;
  Tensor& source = probe.tensor(probe.arguments().front().name);
  source.strides.assign(rank, 0);
  const Array one(source.type, {});
  Scalar::from_real(source.type, 1).write(one.data(), 0);
  const Array result(source.type, probe.arguments().back().shape);
  interpret(probe, std::vector{one.data(), result.data()});
  for (int64_t i = 0; i < result.size(); ++i) {
    if (Scalar::read(result.type(), result.data(), i).real() != 1) return false;
  }
  return true;
}

/// Adds the bias of `node` to `source`, which has the shape of `result`.
Node bias_of(Node node, Symbol sum, ValueId source, ValueId result, const Shape& shape) {
  auto& computation = std::get<Computation>(node.definition);
  Stage last = computation.stages.back();
  for (size_t d = 0; d < shape.size(); ++d) last.axes[d].extent = shape[d];
  std::erase_if(computation.tensors, [](const Tensor& tensor) {
    return tensor.role == Role::Temporary || tensor.role == Role::Output;
  });
  computation.stages.clear();
  computation.add_input(sum, last.values.front().type(), shape);
  computation.add_stage(std::move(last), Role::Output);
  node.inputs.push_back(source);
  node.output = result;
  remove_unused(node);
  return node;
}

Node times(const Node& like, ValueId source, ValueId result, const ops::TensorType& type, double factor) {
  Computation computation = ops::elementwise({type}, [&](const std::vector<Expr>& elements) {
    return elements.front() * constant(type.type, factor);
  });
  computation.tensor(computation.stages.back().name()).role = Role::Output;
  return {like.origins, std::move(computation), {source}, result};
}

double flops_of(const Node& node) { return node.computation()->flops(); }

/// What takes the place of two nodes, of which `second` alone reads `first`; nothing if they stay.
std::vector<Node> commuted(Graph& graph, const Node& first, const Node& second) {
  const std::optional<LinearMap> outer = linear_part(second);
  const std::optional<LinearMap> inner = outer ? linear_part(first) : std::nullopt;
  if (!inner || !outer || outer->source() != first.output) return {};
  const Value result = graph.value(second.output);
  const Shape before = graph.value(inner->source()).shape;
  Shape between = before;
  for (size_t d = 0; d < between.size(); ++d) {
    if (outer->carries(d)) continue;
    if (!inner->carries(d)) return {};
    between[d] = result.shape[d];
  }
  if (flops_of(outer->resized(before, 0, 0)) + flops_of(inner->resized(between, 0, 0)) >=
      flops_of(inner->node()) + flops_of(outer->node()))
    return {};
  if (unbiased_tensor(*first.computation())) {
    const Stage& last = first.computation()->stages.back();
    for (size_t d = 0; d < between.size(); ++d) {
      if (mentions(last.values.front().arg(1), last.axes[d].name) && !outer->carries(d)) return {};
    }
    if (!keeps_constants(*outer, between.size())) return {};
  }

  const auto new_value = [&](const Shape& shape) {
    return graph.add_value({.type = result.type, .shape = shape});
  };
  // The sum that now comes first could overflow on values that the model shrinks before it adds them up.
  // Scaled down by a power of two it cannot, and scaling the result up again loses nothing.
  const std::optional<double> gain = outer->gain(graph);
  if (!gain) return {};
  const double scale = std::exp2(std::ceil(std::log2(*gain)));
  std::vector<Node> nodes{outer->scaled(1 / scale).resized(before, inner->source(), new_value(between))};
  nodes.push_back(inner->resized(between, nodes.back().output, new_value(result.shape)));
  nodes.push_back(times(first, nodes.back().output, new_value(result.shape), result.tensor_type(), scale));
  for (const Node* node : {&first, &second}) {
    if (const std::optional<Symbol> sum = unbiased_tensor(*node->computation()))
      nodes.push_back(bias_of(*node, *sum, nodes.back().output, new_value(result.shape), result.shape));
  }
  nodes.back().output = second.output;
  return nodes;
}

}  // namespace

std::vector<Node> commute_linear_nodes(Graph& graph, std::vector<Node> nodes, const MayChange& may_change) {
  const std::vector<int> uses = count_uses(graph, nodes);
  std::vector<std::vector<Node>> replacements(nodes.size());
  // The nodes that are still as they were and have one reader, by result.
  std::map<ValueId, size_t> positions;
  for (size_t position = 0; position < nodes.size(); ++position) {
    std::vector<Node>& replacement = replacements[position];
    for (const ValueId input : nodes[position].inputs) {
      const auto first = positions.find(input);
      if (first == positions.end() || !replacement.empty() || !may_change(nodes[position])) continue;
      replacement = commuted(graph, replacements[first->second].front(), nodes[position]);
      if (!replacement.empty()) replacements[first->second].clear();
    }
    if (!replacement.empty()) continue;
    if (uses[nodes[position].output] == 1) positions.emplace(nodes[position].output, position);
    replacement.push_back(std::move(nodes[position]));
  }
  nodes.clear();
  for (std::vector<Node>& replacement : replacements)
    std::ranges::move(replacement, std::back_inserter(nodes));
  return nodes;
}

}  // namespace lw::graph
