#include <algorithm>
#include <cmath>

#include "compiler/ir/simplify.h"
#include "frontend/onnx/node_reader.h"
#include "support/base/arithmetic.h"

namespace lw::importer {
namespace {

template <typename Number>
Array list_of(DType type, const std::vector<Number>& numbers) {
  Array array(type, {std::ssize(numbers)});
  std::ranges::copy(numbers, array.data<Number>());
  return array;
}

graph::ValueId import_constant(NodeReader& node) {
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

graph::ValueId import_constant_of_shape(NodeReader& node) {
  const graph::ValueId fill = node.constant(node.attribute<Array>("value").value_or(Array(DType::F32, {})));
  return node.broadcast(node.reshape(fill, {}), node.sizes_input(0));
}

graph::ValueId import_shape(NodeReader& node) {
  const Sizes sizes = node.type(node.input(0)).sizes();
  const int64_t rank = std::ssize(sizes);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound(node.integer("start", 0));
  const int64_t end = std::max(start, bound(node.integer("end", rank)));
  return node.formulas({end - start}, Sizes(sizes.begin() + start, sizes.begin() + end));
}

graph::ValueId import_size(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  return node.formulas({}, {ops::count_over(node.type(x), ops::dimensions(0, node.rank(x)))});
}

graph::ValueId import_eye_like(NodeReader& node) {
  const ops::TensorType like = node.type(node.input(0));
  if (like.shape.size() != 2) fail("the input must be a matrix, not of shape {}", shape_text(like.shape));
  const std::optional<int64_t> code = node.attribute<int64_t>("dtype");
  const DType type = code ? element_type(*code) : like.type;
  const int64_t diagonal = node.integer("k", 0);
  return node.elementwise({node.count_up(like.size(0), 0, 2), node.count_up(like.size(1))},
                          [&](const Elements& i) { return Expr::cast(type, equal(i[1] - i[0], diagonal)); });
}

graph::ValueId open_range(NodeReader& node) {
  const DType type = node.type(node.input(0)).type;
  const auto whole = [&](size_t position) {
    Expr number = node.size_input(position);
    if (!is_open(number) && number.value().real() != node.scalar_input(position).real())
      fail("a range of open size must be of whole numbers");
    return number;
  };
  const Expr start = whole(0);
  const Expr limit = whole(1);
  const int64_t delta = std::clamp<int64_t>(whole(2).as_integer().value_or(0), -kMaxElements, kMaxElements);
  if (delta == 0) fail("a range of open size needs a constant step");
  const Expr distance = delta > 0 ? limit - start : start - limit;
  const graph::ValueId steps =
      node.count_up(ops::parts_of(node.decide(distance >= 0) ? distance : 0, std::abs(delta)));
  return node.map(steps, [&](const Expr& step) { return Expr::cast(type, simplify(step * delta + start)); });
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

graph::ValueId import_range(NodeReader& node) {
  // It applies only to f16, which is always worked out in f32.
  node.has_no_effect("stash_type");
  if (node.is_open(node.input(0)) || node.is_open(node.input(1))) return open_range(node);
  const Scalar start = node.scalar_input(0);
  const Scalar delta = node.scalar_input(2);
  ops::check_same_type(node.type(node.input(0)), node.type(node.input(1)));
  ops::check_same_type(node.type(node.input(0)), node.type(node.input(2)));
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
      {.name = "EyeLike", .since = 9, .import = import_eye_like, .unread_inputs = {0}},
      {"Range", 11, import_range, {0, 1, 2}},
      {.name = "Shape", .since = 1, .import = import_shape, .unread_inputs = {0}},
      {.name = "Size", .since = 1, .import = import_size, .unread_inputs = {0}},
  };
}

}  // namespace lw::importer
