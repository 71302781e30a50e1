#include "frontend/onnx/node_reader.h"
#include "frontend/ops/normalize.h"

namespace lw::importer {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

Import softmax(Computation (*define)(const ops::TensorType&, const ops::Dimensions&)) {
  return [define](NodeReader& node) {
    const graph::ValueId x = node.input(0);
    // Before opset 13, every dimension from the axis on is one row.
    const bool flattens = node.opset() < 13;
    const size_t axis = dimension_of(node.integer("axis", flattens ? 1 : -1), node.rank(x));
    return node.compute(define(node.type(x), ops::dimensions(axis, flattens ? node.rank(x) : axis + 1)), {x});
  };
}

/// An input with an element for each channel of input 0, shaped to broadcast over it.
graph::ValueId per_channel(NodeReader& node, size_t position) {
  const ops::TensorType x = node.type(node.input(0));
  const graph::ValueId parameter = node.input(position);
  Shape shape{x.shape.size() > 1 ? x.shape[1] : 1};
  if (node.shape(parameter) != shape) {
    fail("input {} has shape {}, not {}", position, shape_text(node.shape(parameter)), shape_text(shape));
  }
  if (x.shape.size() != 1) shape.resize(x.shape.empty() ? 0 : x.shape.size() - 1, 1);
  return node.reshape(node.cast(parameter, x.type), std::move(shape));
}

/// With `spatial=0`, it may have an element for each position in a channel too.
graph::ValueId batch_parameter(NodeReader& node, size_t position) {
  const ops::TensorType x = node.type(node.input(0));
  const graph::ValueId parameter = node.input(position);
  const bool per_position = !node.flag("spatial", true) && x.shape.size() > 2 && node.rank(parameter) > 1;
  if (!per_position) return per_channel(node, position);
  if (const Shape shape = ops::part(x.shape, 1, x.shape.size()); node.shape(parameter) != shape)
    fail("input {} has shape {}, not {}", position, shape_text(node.shape(parameter)), shape_text(shape));
  return node.cast(parameter, x.type);
}

graph::ValueId import_batch_normalization(NodeReader& node) {
  if (node.flag("training_mode")) fail("training mode is not supported");
  // It applies only to training.
  node.has_no_effect("momentum");
  const double epsilon = node.real("epsilon", kDefaultEpsilon);
  const graph::ValueId scale = node.elementwise(
      {batch_parameter(node, 1), batch_parameter(node, 4)},
      [&](const Elements& x) { return x[0] / Expr::make(Op::Sqrt, {x[1] + ops::like(x[1], epsilon)}); });
  const graph::ValueId shift = node.elementwise({batch_parameter(node, 2), batch_parameter(node, 3), scale},
                                                [](const Elements& x) { return x[0] - x[1] * x[2]; });
  return node.elementwise({node.input(0), scale, shift},
                          [](const Elements& x) { return x[0] * x[1] + x[2]; });
}

graph::ValueId normalize(NodeReader& node, graph::ValueId x, graph::ValueId scale,
                         std::optional<graph::ValueId> bias, const ops::Normalization& how) {
  std::vector<graph::ValueId> operands{x, scale};
  if (bias) operands.push_back(*bias);
  const std::vector<ops::TensorType> types = node.types(operands);
  return node.compute(ops::normalize(types[0], types[1], bias ? std::optional(types[2]) : std::nullopt, how),
                      operands);
}

graph::ValueId import_instance_normalization(NodeReader& node) {
  const size_t rank = node.rank(node.input(0));
  if (rank < 3) fail("the input needs a spatial dimension");
  return normalize(node, node.input(0), per_channel(node, 1), per_channel(node, 2),
                   {ops::dimensions(2, rank), node.real("epsilon", kDefaultEpsilon)});
}

/// `stash_type` is the least precision of the statistics. The input is f32 or f64 here, so only f64 can be
/// more.
graph::ValueId stashed(NodeReader& node, graph::ValueId value) {
  constexpr int64_t kDouble = 11;
  const bool widens = node.integer("stash_type", 1) == kDouble && node.type(value).type == DType::F32;
  return widens ? node.cast(value, DType::F64) : value;
}

graph::ValueId normalize_stashed(NodeReader& node, graph::ValueId x, graph::ValueId scale,
                                 std::optional<graph::ValueId> bias, const ops::Normalization& how) {
  const DType type = node.type(x).type;
  x = stashed(node, x);
  scale = stashed(node, scale);
  if (bias) bias = stashed(node, *bias);
  return node.cast(normalize(node, x, scale, bias, how), type);
}

graph::ValueId import_group_normalization(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const Shape shape = node.shape(x);
  const auto groups = node.required<int64_t>("num_groups");
  if (shape.size() < 2 || groups < 1 || shape[1] % groups != 0)
    fail("the shape {} does not have {} equal groups of channels", shape_text(shape), groups);
  const Shape grouped = ops::joined({shape[0], groups, shape[1] / groups}, ops::part(shape, 2, shape.size()));
  // Before opset 21, a group has one scale and one bias.
  const Shape parameters =
      ops::joined({groups, node.opset() >= 21 ? grouped[2] : 1}, Shape(shape.size() - 2, 1));
  const graph::ValueId result =
      normalize_stashed(node, node.reshape(x, grouped), node.reshape(node.input(1), parameters),
                        node.reshape(node.input(2), parameters),
                        {ops::dimensions(2, grouped.size()), node.real("epsilon", kDefaultEpsilon)});
  return node.reshape(result, shape);
}

graph::ValueId import_mean_variance_normalization(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  ops::check_float(node.type(x));
  ops::Dimensions over =
      sorted_dimensions_of(node.attribute<Shape>("axes").value_or(Shape{0, 2, 3}), node.rank(x));
  if (over.empty()) over = ops::dimensions(0, node.rank(x));
  const double epsilon = node.real("epsilon", 1e-9F);
  const graph::ValueId centred = node.binary(Op::Sub, x, node.reduce(x, ops::Statistic::Mean, over));
  const graph::ValueId variance =
      node.reduce(node.binary(Op::Mul, centred, centred), ops::Statistic::Mean, over);
  return node.elementwise({centred, variance}, [&](const Elements& e) {
    return e[0] / (Expr::make(Op::Sqrt, {e[1]}) + ops::like(e[1], epsilon));
  });
}

graph::ValueId import_lp_normalization(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const int64_t order = node.integer("p", 2);
  if (order != 1 && order != 2) fail("p must be 1 or 2, not {}", order);
  const graph::ValueId norm =
      node.reduce(x, order == 1 ? ops::Statistic::SumOfMagnitudes : ops::Statistic::EuclideanNorm,
                  {dimension_of(node.integer("axis", -1), node.rank(x))});
  return node.elementwise({x, norm}, [](const Elements& e) {
    return select(equal(e[1], ops::like(e[1], 0)), e[1], e[0] / e[1]);
  });
}

ops::Normalization over_trailing_dimensions(NodeReader& node, bool centre) {
  const size_t rank = node.rank(node.input(0));
  return {ops::dimensions(dimension_of(node.integer("axis", -1), rank), rank),
          node.real("epsilon", kDefaultEpsilon), centre};
}

graph::ValueId import_layer_normalization(NodeReader& node) {
  const ops::Normalization how = over_trailing_dimensions(node, true);
  for (const size_t position : {1, 2}) {
    if (!node.wants_output(position)) continue;
    const graph::ValueId x = stashed(node, node.input(0));
    const graph::ValueId statistic = position == 1
                                         ? node.reduce(x, ops::Statistic::Mean, how.over)
                                         : node.compute(ops::inverse_deviation(node.type(x), how), {x});
    node.set_output_of_own_type(position, node.cast(statistic, element_type(node.integer("stash_type", 1))));
  }
  return normalize_stashed(node, node.input(0), node.input(1), node.optional_input(2), how);
}

graph::ValueId import_rms_normalization(NodeReader& node) {
  return normalize_stashed(node, node.input(0), node.input(1), std::nullopt,
                           over_trailing_dimensions(node, false));
}

}  // namespace

std::vector<Operator> normalization_operators() {
  return {
      {"BatchNormalization", 1, import_batch_normalization},
      {"GroupNormalization", 18, import_group_normalization},
      {"InstanceNormalization", 1, import_instance_normalization},
      {"LayerNormalization", 17, import_layer_normalization},
      {"LogSoftmax", 1, softmax(ops::log_softmax)},
      {"LpNormalization", 1, import_lp_normalization},
      {"MeanVarianceNormalization", 9, import_mean_variance_normalization},
      {"RMSNormalization", 23, import_rms_normalization},
      // ONNX Runtime's, though it is in the standard domain.
      {"SimplifiedLayerNormalization", 1, import_rms_normalization},
      {"Softmax", 1, softmax(ops::softmax)},
  };
}

}  // namespace lw::importer
