#include "frontend/onnx/node_reader.h"

namespace lw::importer {
namespace {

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

Operator comparison(std::string_view name, int since, Import import) {
  return {.name = name, .since = since, .import = std::move(import), .rounded_inputs = {0, 1}};
}

graph::ValueId combine_inputs(NodeReader& node, Op op) {
  return NodeReader::in_groups(node.all_inputs(), [&](const std::vector<graph::ValueId>& group) {
    return node.elementwise(group, [&](const Elements& x) {
      Expr result = x.front();
      for (size_t i = 1; i < x.size(); ++i) result = Expr::make(op, {result, x[i]});
      return result;
    });
  });
}

Import variadic(Op op) {
  return [op](NodeReader& node) { return combine_inputs(node, op); };
}

graph::ValueId import_mean(NodeReader& node) {
  const auto count = static_cast<double>(node.all_inputs().size());
  return node.map(combine_inputs(node, Op::Add),
                  [&](const Expr& sum) { return sum / ops::like(sum, count); });
}

graph::ValueId import_mod(NodeReader& node) {
  return binary(node.flag("fmod") ? ops::truncating_remainder : ops::floor_remainder)(node);
}

graph::ValueId import_bit_shift(NodeReader& node) {
  node.required<std::string>("direction");
  return binary(node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? Op::ShiftLeft : Op::ShiftRight)(node);
}

graph::ValueId import_pow(NodeReader& node) {
  const std::optional<Scalar> exponent = node.literal(node.input(1));
  return node.elementwise({node.input(0), node.input(1)}, [&](const Elements& x) {
    return ops::power(x[0], exponent ? Expr(*exponent) : x[1]);
  });
}

graph::ValueId import_where(NodeReader& node) {
  return node.elementwise({node.input(0), node.input(1), node.input(2)},
                          [](const Elements& x) { return select(x[0], x[1], x[2]); });
}

}  // namespace

std::vector<Operator> arithmetic_operators() {
  return {
      {"Add", 1, binary(Op::Add)},
      {"And", 1, binary(Op::And)},
      {"BitShift", 11, import_bit_shift},
      {"BitwiseAnd", 18, binary(Op::BitAnd)},
      {"BitwiseOr", 18, binary(Op::BitOr)},
      {"BitwiseXor", 18, binary(Op::BitXor)},
      {"Div", 1, binary(ops::truncating_divide)},
      comparison("Equal", 1, binary(Op::Eq)),
      comparison("Greater", 1, swapped(Op::Lt)),
      comparison("GreaterOrEqual", 12, swapped(Op::Le)),
      comparison("Less", 1, binary(Op::Lt)),
      comparison("LessOrEqual", 12, binary(Op::Le)),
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
