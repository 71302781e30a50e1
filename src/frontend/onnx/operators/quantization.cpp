#include "frontend/onnx/operators/quantization.h"

#include "frontend/onnx/operators/window.h"
#include "frontend/ops/float8.h"
#include "frontend/ops/rearrange.h"
#include "support/base/arithmetic.h"

namespace lw::importer {
namespace {

using ops::like;

/// Signed activations are held unsigned, since that is what x86's instructions multiply by signed weights.
constexpr double kShiftToUnsigned = 128;

DType type_attribute(NodeReader& node, std::string_view name, DType otherwise) {
  const int64_t code = node.integer(name, 0);
  return code == 0 ? otherwise : element_type(code);
}

/// A scale or a zero point of input 0, which may also have one for each block.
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
  return node.compute(ops::stretch(node.type(parameter), dimension, block, node.type(x).size(dimension)),
                      {parameter});
}

Expr saturated(const Expr& steps, const Expr& zero_point) {
  const DType type = zero_point.type();
  if (!is_integer(type) || is_float8(type)) fail("cannot quantise to {}", name_of(type));
  const DType real = steps.type() == DType::F64 || size_of(type) > 2 ? DType::F64 : DType::F32;
  return Expr::cast(type, Expr::make(Op::Round, {Expr::cast(real, steps)}) + Expr::cast(real, zero_point));
}

Expr flipped(const Expr& byte, DType type) {
  return Expr::cast(
      type, Expr::make(Op::BitXor, {Expr::cast(DType::U8, byte), constant(DType::U8, kShiftToUnsigned)}));
}

graph::ValueId as_unsigned(NodeReader& node, graph::ValueId zero_point) {
  return node.map(zero_point, [](const Expr& zero) { return flipped(zero, DType::U8); });
}

/// The integers as they are stored, with the zero point that goes with those.
std::pair<graph::ValueId, graph::ValueId> as_stored(NodeReader& node, graph::ValueId x,
                                                    graph::ValueId zero_point) {
  const DType type = node.type(x).type;
  if (!is_integer(type) || type != node.type(zero_point).type)
    fail("a quantised {} cannot have a zero point of {}", name_of(type), name_of(node.type(zero_point).type));
  if (const std::optional<Scalar> everywhere = node.repeated_byte(zero_point))
    zero_point = node.constant(*everywhere);
  const std::optional<graph::ValueId> stored = node.narrow_source(x);
  return type == DType::I8 && stored ? std::pair(*stored, as_unsigned(node, zero_point))
                                     : std::pair(x, zero_point);
}

Expr difference(const Expr& x, const Expr& zero_point) {
  if (is_float8(x.type())) fail("a product of 8-bit floats is not supported");
  return Expr::cast(DType::I32, x) - Expr::cast(DType::I32, zero_point);
}

graph::ValueId zero_point_for_input(NodeReader& node, DType type) {
  const std::optional<graph::ValueId> given = node.optional_input(2);
  return given ? parameter_for_input(node, *given) : node.filled({type, {}}, 0);
}

graph::ValueId import_quantize(NodeReader& node) {
  const bool saturates = node.flag("saturate", true);
  const graph::ValueId scale = parameter_for_input(node, node.input(1));
  const DType scale_type = node.type(scale).type;
  const DType precision = type_attribute(node, "precision", is_float(scale_type) ? scale_type : DType::F64);
  const graph::ValueId zero_point =
      zero_point_for_input(node, type_attribute(node, "output_dtype", DType::U8));
  const auto steps = [&](const Elements& x) {
    return Expr::cast(precision, x[0]) / Expr::cast(precision, x[1]);
  };
  if (const DType type = node.type(zero_point).type; is_float8(type)) {
    return node.elementwise({node.input(0), scale, zero_point}, [&](const Elements& x) {
      // Adding a zero point of 0 would turn -0 into 0.
      return ops::to_float8(
          Expr::cast(DType::F32, steps(x)) - (constant(DType::F32, 0) - ops::from_float8(x[2])), type,
          saturates);
    });
  }
  return quantized(node, {node.input(0), scale}, steps, zero_point);
}

graph::ValueId import_dequantize(NodeReader& node) {
  const graph::ValueId scale = parameter_for_input(node, node.input(1));
  const DType type = type_attribute(node, "output_dtype", node.type(scale).type);
  return dequantized(node, node.input(0), scale, zero_point_for_input(node, node.type(node.input(0)).type),
                     type);
}

graph::ValueId import_dynamic_quantize(NodeReader& node) {
  const auto [integers, scale, zero_point] = quantize_dynamically(node, node.input(0));
  if (node.wants_output(1)) node.set_output(1, scale);
  if (node.wants_output(2)) node.set_output(2, zero_point);
  return integers;
}

/// An input as i32, less its zero point.
graph::ValueId centred_input(NodeReader& node, size_t position, size_t zero_point, int64_t axis) {
  const graph::ValueId x = node.input(position);
  return centred(node, x, zero_point_of(node, zero_point, x, axis));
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
  const auto steps = [](const Elements& e) { return Expr::cast(DType::F32, e[0]) * e[1]; };
  return quantized(node, {sums, scale}, steps, node.reshape(node.input(7), {}));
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

graph::ValueId operand_parameter(NodeReader& node, size_t position, graph::ValueId x, int64_t axis) {
  const graph::ValueId parameter = node.input(position);
  if (node.rank(parameter) <= 1) return along(node, parameter, x, axis);
  ops::check_broadcasts_to(node.shape(parameter), node.shape(x));
  return parameter;
}

graph::ValueId zero_point_of(NodeReader& node, size_t position, graph::ValueId x, int64_t axis) {
  return node.optional_input(position) ? operand_parameter(node, position, x, axis)
                                       : node.filled({node.type(x).type, {}}, 0);
}

graph::ValueId centred(NodeReader& node, graph::ValueId x, graph::ValueId zero_point) {
  const auto [integers, zero] = as_stored(node, x, zero_point);
  return node.widen(integers, {zero}, [](const Elements& e) { return difference(e[0], e[1]); });
}

graph::ValueId dequantized(NodeReader& node, graph::ValueId x, graph::ValueId scale,
                           graph::ValueId zero_point, DType type) {
  const auto [integers, zero] = as_stored(node, x, zero_point);
  return node.widen(integers, {zero, scale}, [&](const Elements& e) {
    const DType real = is_half(type) ? DType::F32 : type;
    const Expr steps =
        is_float8(e[0].type()) ? ops::from_float8(e[0]) - ops::from_float8(e[1]) : difference(e[0], e[1]);
    return Expr::cast(type, Expr::cast(real, steps) * Expr::cast(real, e[2]));
  });
}

graph::ValueId quantized(NodeReader& node, std::vector<graph::ValueId> inputs,
                         const ops::ElementFunction& steps, graph::ValueId zero_point) {
  const bool shifts = node.type(zero_point).type == DType::I8 && !node.is_known(inputs.front());
  inputs.push_back(shifts ? as_unsigned(node, zero_point) : zero_point);
  const graph::ValueId stored =
      node.elementwise(inputs, [&](const Elements& e) { return saturated(steps(e), e.back()); });
  return shifts ? node.widen(stored, {}, [](const Elements& e) { return flipped(e[0], DType::I8); }) : stored;
}

DynamicallyQuantized quantize_dynamically(NodeReader& node, graph::ValueId x) {
  constexpr double kSteps = 255;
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
      {least, scale}, [](const Elements& e) { return saturated(-e[0] / e[1], constant(DType::U8, 0)); });
  return {quantized(
              node, {x, scale}, [](const Elements& e) { return e[0] / e[1]; }, zero_point),
          scale, zero_point};
}

std::vector<Operator> quantization_operators() {
  return {
      {"ConvInteger", 10, import_conv_integer},
      {"DequantizeLinear", 10, import_dequantize},
      {"DynamicQuantizeLinear", 11, import_dynamic_quantize},
      {"MatMulInteger", 10, import_matmul_integer},
      {"QLinearConv", 10, import_quantized_conv},
      {"QLinearMatMul", 10, import_quantized_matmul},
      {"QuantizeLinear", 10, import_quantize},
      {"com.microsoft.DequantizeLinear", 0, import_dequantize},
      {"com.microsoft.QuantizeLinear", 0, import_quantize},
  };
}

}  // namespace lw::importer
