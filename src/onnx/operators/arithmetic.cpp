#include "onnx/node_reader.h"

namespace lw::importer {
namespace {

using Elements = std::vector<Expr>;

Import binary(std::function<Expr(const Expr&, const Expr&)> function) {
  return [function = std::move(function)](NodeReader& node) {
    return node.elementwise({node.input(0), node.input(1)},
                            [&](const Elements& x) { return function(x[0], x[1]); });
  };
}

Import binary(Op op) {
  return binary([op](const Expr& a, const Expr& b) { return Expr::make(op, {a, b}); });
}

Import swapped(Op op) {
  return binary([op](const Expr& a, const Expr& b) { return Expr::make(op, {b, a}); });
}

Expr combined(Op op, const Elements& x) {
  Expr result = x.front();
  for (size_t i = 1; i < x.size(); ++i) result = Expr::make(op, {result, x[i]});
  return result;
}

Import variadic(Op op) {
  return [op](NodeReader& node) {
    return node.elementwise(node.all_inputs(), [&](const Elements& x) { return combined(op, x); });
  };
}

ValueId import_mean(NodeReader& node) {
  return node.elementwise(node.all_inputs(), [](const Elements& x) {
    return combined(Op::Add, x) / ops::like(x[0], static_cast<double>(x.size()));
  });
}

ValueId import_mod(NodeReader& node) {
  const bool sign_of_dividend = node.flag("fmod");
  return node.elementwise({node.input(0), node.input(1)}, [&](const Elements& x) {
    if (is_float(x[0].type())) fail("floating-point operands are not supported");
    return sign_of_dividend ? x[0] - ops::truncating_divide(x[0], x[1]) * x[1] : x[0] % x[1];
  });
}

ValueId import_pow(NodeReader& node) {
  const std::optional<Scalar> exponent = node.literal(node.input(1));
  return node.elementwise({node.input(0), node.input(1)}, [&](const Elements& x) {
    return ops::power(x[0], exponent ? Expr(*exponent) : x[1]);
  });
}

ValueId import_where(NodeReader& node) {
  return node.elementwise({node.input(0), node.input(1), node.input(2)},
                          [](const Elements& x) { return select(x[0], x[1], x[2]); });
}

ValueId convert(NodeReader& node, DType type) {
  // These two apply only to 8-bit floats.
  node.has_no_effect("saturate");
  node.has_no_effect("round_mode");
  return node.cast(node.input(0), type);
}

ValueId import_cast(NodeReader& node) { return convert(node, element_type(node.required<int64_t>("to"))); }

ValueId import_cast_like(NodeReader& node) { return convert(node, node.type(node.input(1)).type); }

}  // namespace

std::vector<Operator> arithmetic_operators() {
  return {
      {"Add", 1, binary(Op::Add)},
      {"And", 1, binary(Op::And)},
      {"Cast", 1, import_cast},
      {.name = "CastLike", .since = 15, .import = import_cast_like, .unread_inputs = {1}},
      {"Div", 1, binary(ops::truncating_divide)},
      {"Equal", 1, binary(Op::Eq)},
      {"Greater", 1, swapped(Op::Lt)},
      {"GreaterOrEqual", 12, swapped(Op::Le)},
      {"Less", 1, binary(Op::Lt)},
      {"LessOrEqual", 12, binary(Op::Le)},
      {"Max", 1, variadic(Op::Max)},
      {"Mean", 1, import_mean},
      {"Min", 1, variadic(Op::Min)},
      {"Mod", 10, import_mod},
      {"Mul", 1, binary(Op::Mul)},
      {"Or", 1, binary(Op::Or)},
      {"Pow", 1, import_pow},
      {"Sub", 1, binary(Op::Sub)},
      {"Sum", 1, variadic(Op::Add)},
      {"Where", 9, import_where},
      {"Xor", 1, binary(Op::Ne)},
  };
}

}  // namespace lw::importer
