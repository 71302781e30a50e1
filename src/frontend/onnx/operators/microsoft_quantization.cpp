// The quantised operators that ONNX Runtime's quantiser writes in the domain com.microsoft. Most are a float
// operator between a dequantisation and a quantisation.

#include "frontend/onnx/operators/quantization.h"
#include "frontend/onnx/operators/window.h"
#include "frontend/ops/normalize.h"

namespace lw::importer {
namespace {

graph::ValueId one_number(NodeReader& node, size_t position) {
  const graph::ValueId value = node.input(position);
  if (element_count(node.shape(value)) != 1)
    fail("input {} must be one number, not of shape {}", position, shape_text(node.shape(value)));
  return node.reshape(value, {});
}

graph::ValueId one_zero_point(NodeReader& node, size_t position, DType type) {
  return node.optional_input(position) ? one_number(node, position) : node.filled({type, {}}, 0);
}

/// The input whose scale and zero point follow it.
graph::ValueId real_input(NodeReader& node, size_t position) {
  const graph::ValueId x = node.input(position);
  return dequantized(node, x, one_number(node, position + 1),
                     one_zero_point(node, position + 2, node.type(x).type));
}

/// The result's zero point follows its scale. Without one, it has the type of input 0.
graph::ValueId quantized_result(NodeReader& node, graph::ValueId real, size_t scale) {
  const graph::ValueId zero_point = one_zero_point(node, scale + 1, node.type(node.input(0)).type);
  return quantized(
      node, {real, one_number(node, scale)}, [](const Elements& e) { return e[0] / e[1]; }, zero_point);
}

using Function = std::function<graph::ValueId(NodeReader&, graph::ValueId)>;

Import on_one_input(Function function) {
  return [function = std::move(function)](NodeReader& node) {
    return quantized_result(node, function(node, real_input(node, 0)), 3);
  };
}

Import on_two_inputs(Op op) {
  return [op](NodeReader& node) {
    const graph::ValueId a = real_input(node, 0);
    return quantized_result(node, node.binary(op, a, real_input(node, 3)), 6);
  };
}

/// Applies a function of [batch, channels, spatial...] to an image that may have its channels last.
Function on_image(Function function) {
  return [function = std::move(function)](NodeReader& node, graph::ValueId x) {
    const size_t rank = node.rank(x);
    if (!node.flag("channels_last") || rank < 3) return function(node, x);
    const graph::ValueId y =
        function(node, node.transpose(x, ops::joined({0, rank - 1}, ops::dimensions(1, rank - 1))));
    return node.transpose(y, ops::joined(ops::joined({0}, ops::dimensions(2, rank)), {1}));
  };
}

graph::ValueId mean_of_image(NodeReader& node, graph::ValueId x) {
  return over_image(node, x, ops::Statistic::Mean);
}

graph::ValueId sigmoid_of(NodeReader& node, graph::ValueId x) { return node.map(x, ops::sigmoid); }

graph::ValueId leaky_relu_of(NodeReader& node, graph::ValueId x) {
  const double alpha = node.real("alpha", 0.01F);
  return node.map(x, [&](const Expr& e) { return select(e < ops::like(e, 0), e * ops::like(e, alpha), e); });
}

graph::ValueId softmax_of(NodeReader& node, graph::ValueId x) {
  // Before opset 13, every dimension from the axis on is one row.
  const bool flattens = node.required<int64_t>("opset") < 13;
  const size_t axis = dimension_of(node.integer("axis", -1), node.rank(x));
  return node.compute(ops::softmax(node.type(x), ops::dimensions(axis, flattens ? node.rank(x) : axis + 1)),
                      {x});
}

graph::ValueId mean_of(NodeReader& node, graph::ValueId x) {
  return node.reduce(x, ops::Statistic::Mean,
                     sorted_dimensions_of(node.required<Shape>("axes"), node.rank(x)),
                     node.flag("keepdims", true));
}

graph::ValueId import_quantized_concat(NodeReader& node) {
  const size_t count = node.all_inputs().size();
  if (count < 5 || (count - 2) % 3 != 0) fail("each tensor needs a scale and a zero point");
  std::vector<graph::ValueId> parts;
  for (size_t position = 2; position < count; position += 3)
    parts.push_back(quantized_result(node, real_input(node, position), 0));
  return node.concatenate(parts, dimension_of(node.required<int64_t>("axis"), node.rank(parts.front())));
}

graph::ValueId import_quantized_where(NodeReader& node) {
  const graph::ValueId then = real_input(node, 1);
  const graph::ValueId chosen = node.elementwise({node.input(0), then, real_input(node, 4)},
                                                 [](const Elements& e) { return select(e[0], e[1], e[2]); });
  return quantized_result(node, chosen, 7);
}

graph::ValueId import_quantized_gemm(NodeReader& node) {
  const auto matrix = [&](size_t position, std::string_view transposes) {
    const graph::ValueId x = node.input(position);
    if (node.rank(x) != 2)
      fail("input {} must be a matrix, not of shape {}", position, shape_text(node.shape(x)));
    return node.flag(transposes) ? node.transpose(x, {1, 0}) : x;
  };
  const graph::ValueId a = matrix(0, "transA");
  const graph::ValueId b = matrix(3, "transB");
  const graph::ValueId left = centred(node, a, one_zero_point(node, 2, node.type(a).type));
  graph::ValueId sums = node.matmul(left, centred(node, b, zero_point_of(node, 5, b, 1)));
  if (const std::optional<graph::ValueId> bias = node.optional_input(6)) {
    ops::check_broadcasts_to(node.shape(*bias), node.shape(sums));
    sums = node.binary(Op::Add, sums, *bias);
  }
  const double alpha = node.real("alpha", 1);
  const graph::ValueId scale =
      node.elementwise({one_number(node, 1), operand_parameter(node, 4, b, 1)},
                       [&](const Elements& e) { return ops::like(e[0], alpha) * e[0] * e[1]; });
  const auto scaled = [](const Elements& e) { return Expr::cast(DType::F32, e[0]) * e[1]; };
  if (!node.optional_input(7)) return node.elementwise({sums, scale}, scaled);
  return quantized(node, {sums, node.binary(Op::Div, scale, one_number(node, 7))}, scaled,
                   one_zero_point(node, 8, node.type(a).type));
}

/// The product with input 1, whose scale is at `scale`. A bias follows its zero point.
graph::ValueId real_product(NodeReader& node, graph::ValueId left, graph::ValueId left_scale, size_t scale,
                            size_t zero_point) {
  const graph::ValueId b = node.input(1);
  const graph::ValueId sums = node.matmul(left, centred(node, b, zero_point_of(node, zero_point, b, -1)));
  const graph::ValueId product =
      node.elementwise({sums, left_scale, operand_parameter(node, scale, b, -1)}, [](const Elements& e) {
        return Expr::cast(e[1].type(), Expr::cast(DType::F32, e[0]) *
                                           (Expr::cast(DType::F32, e[1]) * Expr::cast(DType::F32, e[2])));
      });
  const std::optional<graph::ValueId> bias = node.optional_input(zero_point + 1);
  return bias ? node.binary(Op::Add, product, *bias) : product;
}

graph::ValueId import_matmul_integer_to_float(NodeReader& node) {
  const graph::ValueId a = node.input(0);
  const graph::ValueId left = centred(node, a, zero_point_of(node, 4, a, -2));
  return real_product(node, left, operand_parameter(node, 2, a, -2), 3, 5);
}

graph::ValueId import_dynamic_quantize_matmul(NodeReader& node) {
  const auto [integers, scale, zero_point] = quantize_dynamically(node, node.input(0));
  return real_product(node, centred(node, integers, zero_point), scale, 2, 3);
}

}  // namespace

std::vector<Operator> microsoft_quantization_operators() {
  return {
      {"com.microsoft.DynamicQuantizeMatMul", 0, import_dynamic_quantize_matmul},
      {"com.microsoft.MatMulIntegerToFloat", 0, import_matmul_integer_to_float},
      {"com.microsoft.QGemm", 0, import_quantized_gemm},
      {"com.microsoft.QLinearAdd", 0, on_two_inputs(Op::Add)},
      {"com.microsoft.QLinearAveragePool", 0, on_one_input(on_image(average_pool))},
      {"com.microsoft.QLinearConcat", 0, import_quantized_concat},
      {"com.microsoft.QLinearGlobalAveragePool", 0, on_one_input(on_image(mean_of_image))},
      {"com.microsoft.QLinearLeakyRelu", 0, on_one_input(leaky_relu_of)},
      {"com.microsoft.QLinearMul", 0, on_two_inputs(Op::Mul)},
      {"com.microsoft.QLinearReduceMean", 0, on_one_input(mean_of)},
      {"com.microsoft.QLinearSigmoid", 0, on_one_input(sigmoid_of)},
      {"com.microsoft.QLinearSoftmax", 0, on_one_input(softmax_of)},
      {"com.microsoft.QLinearWhere", 0, import_quantized_where},
  };
}

}  // namespace lw::importer
