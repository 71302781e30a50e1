#include "frontend/onnx/node_reader.h"
#include "frontend/onnx/operators/window.h"
#include "frontend/ops/rearrange.h"
#include "support/base/arithmetic.h"

namespace lw::importer {
namespace {

using ops::like;

DType type_attribute(NodeReader& node, std::string_view name, DType otherwise) {
  const int64_t code = node.integer(name, 0);
  return code == 0 ? otherwise : element_type(code);
}

/// A scale or a zero point for the whole of `x`, or for each position along a dimension, shaped to broadcast.
graph::ValueId along(NodeReader& node, graph::ValueId parameter, graph::ValueId x, int64_t axis) {
  const Shape shape = node.shape(parameter);
  if (element_count(shape) == 1) return node.reshape(parameter, {});
  const size_t dimension = dimension_of(axis, node.rank(x));
  if (shape != Shape{node.shape(x)[dimension]}) {
    fail("a scale or zero point of shape {} does not fit dimension {} of {}", shape_text(shape), dimension,
         shape_text(node.shape(x)));
  }
  return node.reshape(parameter, ops::replaced(Shape(node.rank(x), 1), dimension, shape.front()));
}

/// The same for input 0, or with one for each block.
graph::ValueId parameter_for_input(NodeReader& node, graph::ValueId parameter) {
  const graph::ValueId x = node.input(0);
  const int64_t axis = node.integer("axis", 1);
  const int64_t block = node.integer("block_size", 0);
  if (block == 0) return along(node, parameter, x, axis);
  const size_t dimension = dimension_of(axis, node.rank(x));
  const Shape shape = node.shape(x);
  if (block < 0 || block > kMaxElements ||
      node.shape(parameter) != ops::replaced(shape, dimension, ceil_div(shape[dimension], block))) {
    fail("a scale or zero point of shape {} does not fit {} in blocks of {}",
         shape_text(node.shape(parameter)), shape_text(shape), block);
  }
  return node.compute(ops::stretch(node.type(parameter), dimension, block, shape[dimension]), {parameter});
}

/// Rounds to even, and saturates.
Expr quantized(const Expr& quotient, const Expr& zero_point) {
  const DType type = zero_point.type();
  if (!is_integer(type)) fail("cannot quantise to {}", name_of(type));
  const DType real = quotient.type() == DType::F64 || size_of(type) > 2 ? DType::F64 : DType::F32;
  return Expr::cast(type, Expr::make(Op::Round, {Expr::cast(real, quotient)}) + Expr::cast(real, zero_point));
}

Expr centred(const Expr& x, const Expr& zero_point) {
  if (!is_integer(x.type()) || x.type() != zero_point.type())
    fail("a quantised {} cannot have a zero point of {}", name_of(x.type()), name_of(zero_point.type()));
  return Expr::cast(DType::I32, x) - Expr::cast(DType::I32, zero_point);
}

graph::ValueId zero_point_for_input(NodeReader& node, DType type) {
  const std::optional<graph::ValueId> given = node.optional_input(2);
  return given ? parameter_for_input(node, *given) : node.filled({type, {}}, 0);
}

graph::ValueId import_quantize(NodeReader& node) {
  // It applies only to 8-bit floats.
  node.has_no_effect("saturate");
  const graph::ValueId scale = parameter_for_input(node, node.input(1));
  const DType scale_type = node.type(scale).type;
  const DType precision = type_attribute(node, "precision", is_float(scale_type) ? scale_type : DType::F64);
  const graph::ValueId zero_point =
      zero_point_for_input(node, type_attribute(node, "output_dtype", DType::U8));
  return node.elementwise({node.input(0), scale, zero_point}, [&](const Elements& x) {
    return quantized(Expr::cast(precision, x[0]) / Expr::cast(precision, x[1]), x[2]);
  });
}

graph::ValueId import_dequantize(NodeReader& node) {
  const graph::ValueId scale = parameter_for_input(node, node.input(1));
  const DType type = type_attribute(node, "output_dtype", node.type(scale).type);
  const graph::ValueId zero_point = zero_point_for_input(node, node.type(node.input(0)).type);
  return node.elementwise({node.input(0), scale, zero_point}, [&](const Elements& x) {
    const DType real = type == DType::F16 ? DType::F32 : type;
    return Expr::cast(type, Expr::cast(real, centred(x[0], x[2])) * Expr::cast(real, x[1]));
  });
}

graph::ValueId import_dynamic_quantize(NodeReader& node) {
  constexpr double kSteps = 255;
  const graph::ValueId x = node.input(0);
  const auto extreme = [&](ops::Statistic statistic, Op with_zero) {
    return node.map(node.reduce(x, statistic, ops::dimensions(0, node.rank(x)), false),
                    [&](const Expr& value) { return Expr::make(with_zero, {value, like(value, 0)}); });
  };
  const graph::ValueId least = extreme(ops::Statistic::Minimum, Op::Min);
  const graph::ValueId scale =
      node.elementwise({extreme(ops::Statistic::Maximum, Op::Max), least}, [&](const Elements& e) {
        return select(equal(e[0], e[1]), like(e[0], 1), (e[0] - e[1]) / like(e[0], kSteps));
      });
  const graph::ValueId zero_point = node.elementwise(
      {least, scale}, [](const Elements& e) { return quantized(-e[0] / e[1], constant(DType::U8, 0)); });
  if (node.wants_output(1)) node.set_output(1, scale);
  if (node.wants_output(2)) node.set_output(2, zero_point);
  return node.elementwise({x, scale, zero_point},
                          [](const Elements& e) { return quantized(e[0] / e[1], e[2]); });
}

/// A parameter of a product's operand: for all of it, for each position along `axis`, or ready to broadcast.
graph::ValueId operand_parameter(NodeReader& node, size_t position, graph::ValueId x, int64_t axis) {
  const graph::ValueId parameter = node.input(position);
  if (node.rank(parameter) <= 1) return along(node, parameter, x, axis);
  ops::check_broadcasts_to(node.shape(parameter), node.shape(x));
  return parameter;
}

/// An input as i32, less its zero point.
graph::ValueId centred_input(NodeReader& node, size_t position, size_t zero_point, int64_t axis) {
  const graph::ValueId x = node.input(position);
  const graph::ValueId zero = node.optional_input(zero_point) ? operand_parameter(node, zero_point, x, axis)
                                                              : node.filled({node.type(x).type, {}}, 0);
  return node.elementwise({x, zero}, [](const Elements& e) { return centred(e[0], e[1]); });
}

graph::ValueId import_matmul_integer(NodeReader& node) {
  const graph::ValueId a = centred_input(node, 0, 2, -2);
  return node.matmul(a, centred_input(node, 1, 3, -1));
}

graph::ValueId import_conv_integer(NodeReader& node) {
  const graph::ValueId image = centred_input(node, 0, 2, 1);
  return convolve(node, image, centred_input(node, 1, 3, 0), std::nullopt);
}

/// Sums of products, at the scale and the zero point in inputs 6 and 7.
graph::ValueId requantize(NodeReader& node, graph::ValueId sums, graph::ValueId left_scale,
                          graph::ValueId right_scale) {
  const graph::ValueId scale =
      node.elementwise({left_scale, right_scale, node.reshape(node.input(6), {})}, [](const Elements& e) {
        return Expr::cast(DType::F32, e[0]) * Expr::cast(DType::F32, e[1]) / Expr::cast(DType::F32, e[2]);
      });
  return node.elementwise({sums, scale, node.reshape(node.input(7), {})}, [](const Elements& e) {
    return quantized(Expr::cast(DType::F32, e[0]) * e[1], e[2]);
  });
}

graph::ValueId import_quantized_matmul(NodeReader& node) {
  const graph::ValueId a = centred_input(node, 0, 2, -2);
  const graph::ValueId b = centred_input(node, 3, 5, -1);
  return requantize(node, node.matmul(a, b), operand_parameter(node, 1, a, -2),
                    operand_parameter(node, 4, b, -1));
}

graph::ValueId import_quantized_conv(NodeReader& node) {
  const graph::ValueId image = centred_input(node, 0, 2, 1);
  const graph::ValueId sums = convolve(node, image, centred_input(node, 3, 5, 0), node.optional_input(8));
  return requantize(node, sums, node.reshape(node.input(1), {}), along(node, node.input(4), sums, 1));
}

}  // namespace

std::vector<Operator> quantization_operators() {
  return {
      {"ConvInteger", 10, import_conv_integer},
      {"DequantizeLinear", 10, import_dequantize},
      {"DynamicQuantizeLinear", 11, import_dynamic_quantize},
      {"MatMulInteger", 10, import_matmul_integer},
      {"QLinearConv", 10, import_quantized_conv},
      {"QLinearMatMul", 10, import_quantized_matmul},
      {"QuantizeLinear", 10, import_quantize},
  };
}

}  // namespace lw::importer
