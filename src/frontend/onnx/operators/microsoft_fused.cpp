#include <cmath>
#include "frontend/onnx/node_reader.h"
#include "frontend/onnx/operators/window.h"
#include "frontend/ops/gather.h"
#include "frontend/ops/normalize.h"

namespace lw::importer {
namespace {

/// The value plus one of the node's inputs, if that is given.
graph::ValueId plus_input(NodeReader& node, graph::ValueId value, size_t position) {
  const std::optional<graph::ValueId> given = node.optional_input(position);
  return given ? node.binary(Op::Add, value, *given) : value;
}

Import with_bias(Expr (*function)(const Expr&)) {
  return [function](NodeReader& node) { return node.map(plus_input(node, node.input(0), 1), function); };
}

graph::ValueId import_quick_gelu(NodeReader& node) {
  const double alpha = node.real("alpha", 1.702F);
  return node.map(node.input(0), [&](const Expr& x) { return x * ops::sigmoid(x * ops::like(x, alpha)); });
}

graph::ValueId layer_normalized(NodeReader& node, graph::ValueId x, size_t scale_position) {
  if (node.rank(x) == 0) fail("the input has no dimension to normalise");
  std::vector<graph::ValueId> operands{x, node.input(scale_position)};
  std::optional<ops::TensorType> bias;
  if (const std::optional<graph::ValueId> given = node.optional_input(scale_position + 1))
    bias = node.type(operands.emplace_back(*given));
  return node.compute(ops::normalize(node.type(x), node.type(operands[1]), bias,
                                     {{node.rank(x) - 1}, node.real("epsilon", 1e-12F)}),
                      operands);
}

graph::ValueId import_skip_layer_normalization(NodeReader& node) {
  // The bias goes first, so that it can join the product that gave the input.
  const graph::ValueId sum = node.binary(Op::Add, plus_input(node, node.input(0), 4), node.input(1));
  const graph::ValueId result = layer_normalized(node, sum, 2);
  const ops::Normalization how{{node.rank(sum) - 1}, node.real("epsilon", 1e-12F)};
  if (node.wants_output(1)) node.set_output_of_own_type(1, node.reduce(sum, ops::Statistic::Mean, how.over));
  if (node.wants_output(2))
    node.set_output_of_own_type(2, node.compute(ops::inverse_deviation(node.type(sum), how), {sum}));
  if (node.wants_output(3)) node.set_output(3, sum);
  return result;
}

graph::ValueId import_skip_rms_normalization(NodeReader& node) {
  const graph::ValueId sum = node.binary(Op::Add, plus_input(node, node.input(0), 3), node.input(1));
  if (node.rank(sum) == 0) fail("the input has no dimension to normalise");
  const ops::Normalization how{{node.rank(sum) - 1}, node.real("epsilon", 1e-12F), false};
  if (node.wants_output(2))
    node.set_output_of_own_type(2, node.compute(ops::inverse_deviation(node.type(sum), how), {sum}));
  if (node.wants_output(3)) node.set_output(3, sum);
  return node.compute(ops::normalize(node.type(sum), node.type(node.input(2)), std::nullopt, how),
                      {sum, node.input(2)});
}

graph::ValueId import_embed_layer_normalization(NodeReader& node) {
  const graph::ValueId words = node.input(0);
  if (node.rank(words) != 2) fail("the tokens must be [batch, positions]");
  node.has_no_effect("mask_index_type");
  const auto rows = [&](size_t position, graph::ValueId indices) {
    const graph::ValueId table = node.input(position);
    return node.compute(ops::gather(node.type(table), node.type(indices), 0), {table, indices},
                        graph::Preference::RowMajor);
  };
  const graph::ValueId positions =
      node.optional_input(8) ? node.input(8) : node.count_up(node.sizes(words)[1]);
  graph::ValueId sum = node.binary(Op::Add, rows(2, words), rows(3, positions));
  if (node.optional_input(1)) sum = node.binary(Op::Add, sum, rows(4, node.input(1)));

  const graph::ValueId mask = node.optional_input(7) ? node.input(7) : node.filled(node.type(words), 0);
  const graph::ValueId is_token =
      node.map(mask, [](const Expr& x) { return Expr::cast(DType::I32, equal(x, ops::like(x, 1))); });
  if (node.wants_output(1)) node.set_output(1, node.reduce(is_token, ops::Statistic::Sum, {1}, false));
  if (node.wants_output(2)) node.set_output(2, sum);
  return layer_normalized(node, sum, 5);
}

/// Input 0 or 1 of a FusedMatMul.
graph::ValueId fused_operand(NodeReader& node, size_t position, std::string_view transposes,
                             std::string_view transposes_batch) {
  const graph::ValueId x = node.input(position);
  ops::Dimensions order = ops::dimensions(0, node.rank(x));
  // The rows then come before the batch.
  if (node.flag(transposes_batch) && order.size() > 2)
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  if (node.flag(transposes) && order.size() > 1) std::swap(order.back(), order[order.size() - 2]);
  return node.transpose(x, order);
}

graph::ValueId import_fused_matmul(NodeReader& node) {
  const graph::ValueId a = fused_operand(node, 0, "transA", "transBatchA");
  const graph::ValueId product = node.matmul(a, fused_operand(node, 1, "transB", "transBatchB"));
  const double alpha = node.real("alpha", 1);
  return alpha == 1 ? product : node.map(product, [&](const Expr& x) { return x * ops::like(x, alpha); });
}

std::function<Expr(const Expr&)> fused_activation(NodeReader& node) {
  const std::string_view name = node.choice(
      "activation", {"", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid", "HardSwish"});
  const std::vector<float> parameters =
      node.attribute<std::vector<float>>("activation_params").value_or(std::vector<float>());
  return [name, parameters](const Expr& x) {
    const auto parameter = [&](size_t position) {
      if (position >= parameters.size()) fail("{} needs more activation_params", name);
      return parameters[position];
    };
    if (name == "Relu") return maximum(x, ops::like(x, 0));
    if (name == "Tanh") return Expr::make(Op::Tanh, {x});
    if (name == "Sigmoid") return ops::sigmoid(x);
    if (name == "LeakyRelu") return select(x < ops::like(x, 0), x * ops::like(x, parameter(0)), x);
    if (name == "Clip") return minimum(maximum(x, ops::like(x, parameter(0))), ops::like(x, parameter(1)));
    if (name == "HardSigmoid") return ops::hard_sigmoid(x, parameter(0), parameter(1));
    return name == "HardSwish" ? x * ops::hard_sigmoid(x, 1.0 / 6, 0.5) : x;
  };
}

graph::ValueId import_fused_convolution(NodeReader& node) {
  return node.map(plus_input(node, convolve(node, node.input(0), node.input(1), node.optional_input(2)), 3),
                  fused_activation(node));
}

}  // namespace

std::vector<Operator> microsoft_fused_operators() {
  return {
      {"com.microsoft.BiasGelu", 0, with_bias(ops::gelu)},
      {"com.microsoft.EmbedLayerNormalization", 0, import_embed_layer_normalization},
      {"com.microsoft.FastGelu", 0, with_bias(ops::gelu_by_tanh)},
      {"com.microsoft.FusedConv", 0, import_fused_convolution},
      {"com.microsoft.FusedMatMul", 0, import_fused_matmul},
      {"com.microsoft.Gelu", 0, with_bias(ops::gelu)},
      {"com.microsoft.QuickGelu", 0, import_quick_gelu},
      {"com.microsoft.SkipLayerNormalization", 0, import_skip_layer_normalization},
      {"com.microsoft.SkipSimplifiedLayerNormalization", 0, import_skip_rms_normalization},
  };
}

}  // namespace lw::importer
