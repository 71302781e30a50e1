#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "onnx/node_reader.h"

namespace lw::importer {
namespace {

template <typename Number>
Array list_of(DType type, const std::vector<Number>& numbers) {
  Array array(type, {std::ssize(numbers)});
  std::ranges::copy(numbers, array.data<Number>());
  return array;
}

ValueId import_constant(NodeReader& node) {
  if (auto tensor = node.attribute<Array>("value")) return node.constant(std::move(*tensor));
  if (const auto x = node.attribute<float>("value_float"))
    return node.constant(Scalar::from_real(DType::F32, *x));
  if (const auto x = node.attribute<int64_t>("value_int"))
    return node.constant(Scalar::from_integer(DType::I64, *x));
  if (const auto x = node.attribute<std::vector<float>>("value_floats"))
    return node.constant(list_of(DType::F32, *x));
  if (const auto x = node.attribute<Shape>("value_ints")) return node.constant(list_of(DType::I64, *x));
  fail("a constant without a dense numeric value is not supported");
}

ValueId import_constant_of_shape(NodeReader& node) {
  const ValueId fill = node.constant(node.attribute<Array>("value").value_or(Array(DType::F32, {})));
  return node.view(View::broadcast({}, node.integers_input(0)), node.reshape(fill, {}));
}

ValueId import_shape(NodeReader& node) {
  const Shape shape = node.shape(node.input(0));
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound(node.integer("start", 0));
  const int64_t end = std::max(start, bound(node.integer("end", rank)));
  return node.constant(list_of(DType::I64, Shape(shape.begin() + start, shape.begin() + end)));
}

ValueId import_size(NodeReader& node) {
  return node.constant(Scalar::from_integer(DType::I64, element_count(node.shape(node.input(0)))));
}

int64_t range_length(Scalar start, Scalar limit, Scalar delta) {
  const double distance = limit.real() - start.real();
  // Rounded as the type rounds, or 0.3f / 0.1f would be a little over 3.
  const double steps = is_float(start.type())
                           ? Scalar::from_real(start.type(), distance / delta.real()).real()
                           : distance / delta.real();
  if (delta.real() == 0 || std::isnan(steps) || steps > kMaxElements ||
      (!is_float(start.type()) && std::abs(distance) > 0x1p62)) {
    fail("there is no range from {} to {} in steps of {}", start.real(), limit.real(), delta.real());
  }
  if (is_float(start.type())) return static_cast<int64_t>(std::ceil(std::max(steps, 0.0)));
  return std::max<int64_t>(ceil_div(limit.integer() - start.integer(), delta.integer()), 0);
}

ValueId import_range(NodeReader& node) {
  // It applies only to 16-bit floats.
  node.has_no_effect("stash_type");
  const Scalar start = node.scalar_input(0);
  const Scalar delta = node.scalar_input(2);
  check_same_type(node.type(node.input(0)), node.type(node.input(1)));
  check_same_type(node.type(node.input(0)), node.type(node.input(2)));
  const Axis i{"i", range_length(start, node.scalar_input(1), delta)};
  Computation computation;
  computation.add_map("y", {i}, Expr(start) + Expr::cast(start.type(), i.var()) * Expr(delta));
  return node.compute(std::move(computation), {});
}

}  // namespace

std::vector<Operator> constant_operators() {
  return {
      {"Constant", 1, import_constant},
      {"ConstantOfShape", 9, import_constant_of_shape, {0}},
      {"Range", 11, import_range, {0, 1, 2}},
      {.name = "Shape", .since = 1, .import = import_shape, .unread_inputs = {0}},
      {.name = "Size", .since = 1, .import = import_size, .unread_inputs = {0}},
  };
}

}  // namespace lw::importer
