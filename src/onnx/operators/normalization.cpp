#include "onnx/node_reader.h"
#include "ops/normalize.h"
#include "ops/reduce.h"

namespace lw::importer {
namespace {

using Elements = std::vector<Expr>;

constexpr float kDefaultEpsilon = 1e-5F;

Import softmax(Computation (*define)(const TensorType&, const Dimensions&)) {
  return [define](NodeReader& node) {
    const ValueId x = node.input(0);
    // Before opset 13, every dimension from the axis on is one row.
    const bool flattens = node.opset() < 13;
    const size_t axis = dimension_of(node.integer("axis", flattens ? 1 : -1), node.rank(x));
    return node.compute(define(node.type(x), dimensions(axis, flattens ? node.rank(x) : axis + 1)), {x});
  };
}

/// An input with an element for each channel of input 0, shaped to broadcast over it.
ValueId per_channel(NodeReader& node, size_t position) {
  const TensorType x = node.type(node.input(0));
  const ValueId parameter = node.input(position);
  Shape shape{x.shape.size() > 1 ? x.shape[1] : 1};
  if (node.shape(parameter) != shape) {
    fail("input {} has shape {}, not {}", position, shape_text(node.shape(parameter)), shape_text(shape));
  }
  if (x.shape.size() != 1) shape.resize(x.shape.empty() ? 0 : x.shape.size() - 1, 1);
  return node.reshape(node.cast(parameter, x.type), std::move(shape));
}

ValueId import_batch_normalization(NodeReader& node) {
  if (node.flag("training_mode")) fail("training mode is not supported");
  if (!node.flag("spatial", true)) fail("spatial=0 is not supported");
  // It applies only to training.
  node.has_no_effect("momentum");
  const double epsilon = node.real("epsilon", kDefaultEpsilon);
  const ValueId scale = node.elementwise(
      {per_channel(node, 1), per_channel(node, 4)},
      [&](const Elements& x) { return x[0] / Expr::make(Op::Sqrt, {x[1] + ops::like(x[1], epsilon)}); });
  const ValueId shift = node.elementwise({per_channel(node, 2), per_channel(node, 3), scale},
                                         [](const Elements& x) { return x[0] - x[1] * x[2]; });
  return node.elementwise({node.input(0), scale, shift},
                          [](const Elements& x) { return x[0] * x[1] + x[2]; });
}

ValueId normalize(NodeReader& node, ValueId scale, std::optional<ValueId> bias,
                  const ops::Normalization& how) {
  std::vector<ValueId> operands{node.input(0), scale};
  if (bias) operands.push_back(*bias);
  const std::vector<TensorType> types = node.types(operands);
  return node.compute(ops::normalize(types[0], types[1], bias ? std::optional(types[2]) : std::nullopt, how),
                      operands);
}

ValueId import_instance_normalization(NodeReader& node) {
  const size_t rank = node.rank(node.input(0));
  if (rank < 3) fail("the input needs a spatial dimension");
  return normalize(node, per_channel(node, 1), per_channel(node, 2),
                   {dimensions(2, rank), node.real("epsilon", kDefaultEpsilon)});
}

ops::Normalization over_trailing_dimensions(NodeReader& node, bool centre) {
  // The statistics are in the input's type, which is at least as precise as the f32 that 1 asks for.
  if (const int64_t stash = node.integer("stash_type", 1); stash != 1)
    fail("stash_type={} is not supported", stash);
  const size_t rank = node.rank(node.input(0));
  return {dimensions(dimension_of(node.integer("axis", -1), rank), rank),
          node.real("epsilon", kDefaultEpsilon), centre};
}

ValueId import_layer_normalization(NodeReader& node) {
  const ValueId x = node.input(0);
  const ops::Normalization how = over_trailing_dimensions(node, true);
  const auto statistic = [&](size_t position, Computation computation) {
    node.set_output(position, node.cast(node.compute(std::move(computation), {x}), DType::F32));
  };
  if (node.wants_output(1)) statistic(1, ops::reduce(node.type(x), ops::Statistic::Mean, how.over, true));
  if (node.wants_output(2)) statistic(2, ops::inverse_deviation(node.type(x), how));
  return normalize(node, node.input(1), node.optional_input(2), how);
}

ValueId import_rms_normalization(NodeReader& node) {
  return normalize(node, node.input(1), std::nullopt, over_trailing_dimensions(node, false));
}

}  // namespace

std::vector<Operator> normalization_operators() {
  return {
      {"BatchNormalization", 1, import_batch_normalization},
      {"InstanceNormalization", 1, import_instance_normalization},
      {"LayerNormalization", 17, import_layer_normalization},
      {"LogSoftmax", 1, softmax(ops::log_softmax)},
      {"RMSNormalization", 23, import_rms_normalization},
      {"Softmax", 1, softmax(ops::softmax)},
  };
}

}  // namespace lw::importer
