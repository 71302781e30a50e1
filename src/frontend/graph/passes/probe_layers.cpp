// Lets the tuner see each layer's activations and disturb them, so that one compilation tells how much every
// layer's rounding would matter.
//
//   y = MatMul(x, w)  =>  output: the range and the mean square of x
//                         y = MatMul(x * (1 ± relative) ± absolute, w)

#include "frontend/graph/passes/probe_layers.h"

#include <algorithm>

#include "compiler/ir/choose.h"

namespace lw::graph {
namespace {

/// `amount` or its negative, by a hash of a number.
Expr with_random_sign(const Expr& amount, const Expr& number) {
  const auto word = [](double value) { return constant(DType::U32, value); };
  const Expr spread = Expr::cast(DType::U32, number) * word(0x9E3779B1);
  const Expr mixed = Expr::make(Op::BitXor, {spread, Expr::make(Op::ShiftRight, {spread, word(15)})});
  return select(mixed * word(0x85EBCA6B) < word(0x80000000), amount, -amount);
}

Computation disturbed(const ops::TensorType& type, size_t features) {
  Computation computation;
  const std::vector<Axis> axes = ops::axes_over(type);
  const Expr x = ops::add_operand(computation, type)(vars_of(axes));
  const Tensor noise = ops::add_operand(computation, {DType::F32, {kNoiseNumbers}});
  computation.add_map(
      "y", axes,
      x + x * with_random_sign(noise({Expr(0)}), axes[features].var()) +
          with_random_sign(noise({Expr(1)}), ops::position_in(sizes_of(type.shape), vars_of(axes))));
  return computation;
}

Computation spread_of(const ops::TensorType& type, bool has_rows) {
  Computation computation;
  const std::vector<Axis> axes = ops::axes_over(type);
  const Expr x = ops::add_operand(computation, type)(vars_of(axes));
  const auto mean = [&](Symbol name, size_t rank, const Expr& term) {
    return ops::add_fold(computation, name, {}, Op::Add, ops::part(axes, 0, rank), term)({}) /
           Expr::cast(DType::F32, ops::count_over(type, ops::dimensions(0, rank)));
  };
  std::vector<Expr> numbers{ops::add_fold(computation, "least", {}, Op::Min, axes, x)({}),
                            ops::add_fold(computation, "most", {}, Op::Max, axes, x)({}),
                            mean("squares", axes.size(), x * x), ops::like(x, 0)};
  if (has_rows) {
    const std::vector<Axis> rows = ops::part(axes, 0, axes.size() - 1);
    const Expr peak =
        ops::add_fold(computation, "peak", rows, Op::Max, {axes.back()}, ops::magnitude(x))(vars_of(rows));
    numbers.back() = mean("peaks", rows.size(), peak * peak);
  }
  const Axis which{"which", kSpreadNumbers};
  computation.add_map("y", {which}, choose(which.var(), numbers));
  return computation;
}

}  // namespace

std::vector<Node> probe_layers(Graph& graph, std::vector<Node> nodes, const std::vector<std::string>& names) {
  const Origin origin{"Probe", ""};
  const std::vector<Layer> layers = find_layers(graph, nodes);
  std::multimap<size_t, Node> added;
  for (const std::string& name : names) {
    const ValueId noise = graph.add_input("", {DType::F32, {kNoiseNumbers}});
    const auto layer = std::ranges::find(layers, name, &Layer::name);
    if (layer == layers.end()) {
      // At these sizes it computes nothing.
      const Array zeros(DType::F32, {kSpreadNumbers});
      std::fill_n(zeros.data<float>(), kSpreadNumbers, 0.0F);
      graph.add_output(graph.add_constant(zeros));
      continue;
    }
    ValueId& x = nodes[layer->node].inputs[layer->activations];
    const ops::TensorType type = graph.value(x).tensor_type();
    const size_t before = graph.nodes().size();
    graph.add_output(
        graph.add_computation(origin, spread_of(type, layer->has_rows), {x}, Preference::RowMajor));
    x = graph.add_computation(origin, disturbed(type, layer->features), {x, noise});
    for (const Node& node : std::span(graph.nodes()).subspan(before)) added.emplace(layer->node, node);
  }
  std::vector<Node> result;
  for (size_t position = 0; position < nodes.size(); ++position) {
    for (auto [next, end] = added.equal_range(position); next != end; ++next) result.push_back(next->second);
    result.push_back(std::move(nodes[position]));
  }
  return result;
}

}  // namespace lw::graph
