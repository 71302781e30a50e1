#include "frontend/graph/linear_map.h"

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/magnitude.h"

namespace lw::graph {
namespace {

Expr with_index(const Expr& load, size_t dimension, const Expr& index) {
  std::vector<Expr> indices = load.args();
  indices[dimension] = index;
  return load.with(std::move(indices));
}

}  // namespace

LinearMap::LinearMap(Node node) : node_(std::move(node)), varying_(varying_tensors(*node_.computation())) {
  const std::vector<Tensor> arguments = node_.computation()->arguments();
  source_position_ = std::ranges::find(arguments, Role::Input, &Tensor::role) - arguments.begin();
}

std::optional<LinearMap> LinearMap::of(Node node) {
  if (node.computation() == nullptr ||
      std::ranges::count(node.computation()->tensors, Role::Input, &Tensor::role) != 1)
    return std::nullopt;
  LinearMap map(std::move(node));
  const Computation& computation = *map.node_.computation();
  const size_t rank = computation.arguments()[map.source_position_].shape.size();
  for (const Stage& stage : computation.stages) {
    if (!map.varying_.contains(stage.name())) continue;
    const Expr& value = stage.values.front();
    if (stage.values.size() != 1 || stage.axes.size() != rank || stage.is_recurrence() ||
        stage.has_bounds() || stage.reads_open_size() || !is_float(value.type()) || !map.is_linear(value) ||
        (stage.reduction && stage.reduction->combiner.builtin() != Op::Add))
      return std::nullopt;
  }
  return map;
}

bool LinearMap::varies(const Expr& expr) const {
  return std::ranges::any_of(loads_in(expr),
                             [&](const Expr& load) { return varying_.contains(load.name()); });
}

bool LinearMap::is_linear(const Expr& expr) const {
  const auto scales = [&](size_t side) { return !varies(expr.arg(side)) && is_linear(expr.arg(1 - side)); };
  switch (expr.op()) {
    case Op::Const: return expr.value().real() == 0;
    case Op::Load: return varying_.contains(expr.name()) && loads_in(expr).size() == 1;
    case Op::Mul: return scales(0) || scales(1);
    case Op::Div: return scales(1);
    case Op::Select: return !varies(expr.arg(0)) && is_linear(expr.arg(1)) && is_linear(expr.arg(2));
    default: return false;
  }
}

bool LinearMap::carries(size_t dimension) const {
  const Computation& computation = *node_.computation();
  return std::ranges::all_of(computation.stages, [&](const Stage& stage) {
    if (!varying_.contains(stage.name())) return true;
    const Axis& axis = stage.axes[dimension];
    bool in_step = true;
    const Expr rest = rewrite(stage.values.front(), [&](const Expr& expr) {
      if (!expr.is_load() || !varying_.contains(expr.name())) return expr;
      in_step = in_step && computation.tensor(expr.name()).shape[dimension] == axis.extent &&
                (expr.arg(dimension) == axis.var() || (axis.extent == 1 && expr.arg(dimension) == 0));
      return with_index(expr, dimension, 0);
    });
    return in_step && !mentions(rest, axis.name);
  });
}

Node LinearMap::resized(const Shape& shape, ValueId source, ValueId result) const {
  Node node = node_;
  node.inputs[source_position_] = source;
  node.output = result;
  auto& computation = std::get<Computation>(node.definition);
  for (size_t d = 0; d < shape.size(); ++d) {
    if (!carries(d)) continue;
    for (Tensor& tensor : computation.tensors) {
      if (!varying_.contains(tensor.name)) continue;
      tensor.shape[d] = shape[d];
      tensor.strides = row_major_strides(tensor.shape);
    }
    for (Stage& stage : computation.stages) {
      if (!varying_.contains(stage.name())) continue;
      stage.axes[d].extent = shape[d];
      stage.values = {rewrite(stage.values.front(), [&](const Expr& expr) {
        return expr.is_load() && varying_.contains(expr.name()) ? with_index(expr, d, stage.axes[d].var())
                                                                : expr;
      })};
    }
  }
  return node;
}

std::optional<double> LinearMap::gain(const Graph& graph) const {
  std::optional<double> gain;
  for (const Stage& stage : node_.computation()->stages) {
    if (!stage.reduction || !varying_.contains(stage.name())) continue;
    if (gain) return std::nullopt;
    gain = points_of(stage.reduction->axes);
  }
  if (!gain) return std::nullopt;
  for (const ValueId input : node_.inputs) {
    if (const std::optional<Constant>& weights = graph.value(input).constant)
      *gain *= std::max(1.0, largest_magnitude(weights->buffer));
  }
  return *gain <= kLargestModerateValue ? gain : std::nullopt;
}

LinearMap LinearMap::scaled(double factor) const {
  Node node = node_;
  auto& computation = std::get<Computation>(node.definition);
  const auto sum = std::ranges::find_if(computation.stages, [&](const Stage& stage) {
    return stage.reduction && varying_.contains(stage.name());
  });
  Expr& term = sum->values.front();
  const Expr scale = constant(term.type(), factor);
  if (!is_bilinear(*sum)) {
    term = term * scale;
    return LinearMap(std::move(node));
  }
  // A contraction stays one if its weights are scaled at load.
  std::vector<Expr> factors = term.args();
  Expr& weight = factors[varies(factors[0]) ? 1 : 0];
  const Tensor weights = computation.tensor(weight.name());
  const Symbol name = sum->name().dot("scaled");
  weight = Expr::load(name, weight.type(), weight.args());
  term = term.with(factors);
  const auto position = sum - computation.stages.begin();
  const std::vector<Axis> axes = ops::axes_over(weights.shape);
  computation.add_map(name, axes, weights(vars_of(axes)) * scale);
  std::rotate(computation.stages.begin() + position, computation.stages.end() - 1, computation.stages.end());
  return LinearMap(std::move(node));
}

}  // namespace lw::graph
