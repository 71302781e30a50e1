#include <limits>

#include "frontend/onnx/node_reader.h"
#include "frontend/ops/trigonometry.h"

namespace lw::importer {
namespace {

using ops::like;

/// A function of one element, which may read the node's attributes.
Import unary(std::function<Expr(NodeReader&, const Expr&)> function) {
  return [function = std::move(function)](NodeReader& node) {
    return node.map(node.input(0), [&](const Expr& x) { return function(node, x); });
  };
}

Import unary(Expr (*function)(const Expr&)) {
  return unary([function](NodeReader&, const Expr& x) { return function(x); });
}

Import unary(Op op) {
  return unary([op](NodeReader&, const Expr& x) { return Expr::make(op, {x}); });
}

Expr reciprocal(const Expr& x) { return like(x, 1) / x; }
Expr relu(const Expr& x) { return maximum(x, like(x, 0)); }
Expr hard_swish(const Expr& x) { return x * ops::hard_sigmoid(x, 1.0 / 6, 0.5); }
Expr softsign(const Expr& x) { return x / (like(x, 1) + Expr::make(Op::Abs, {x})); }
Expr mish(const Expr& x) { return x * Expr::make(Op::Tanh, {ops::softplus(x)}); }
Expr leak(const Expr& x, const Expr& slope) { return select(x < like(x, 0), x * slope, x); }

/// `x` where it is positive, and `alpha * (exp(exponent) - 1)` elsewhere.
Expr exponential_below_zero(const Expr& x, double alpha, const Expr& exponent) {
  return select(x > like(x, 0), x, like(x, alpha) * (Expr::make(Op::Exp, {exponent}) - like(x, 1)));
}

Expr elu(NodeReader& node, const Expr& x) { return exponential_below_zero(x, node.real("alpha", 1), x); }

Expr selu(NodeReader& node, const Expr& x) {
  return like(x, node.real("gamma", 1.05070102F)) *
         exponential_below_zero(x, node.real("alpha", 1.67326319F), x);
}

Expr celu(NodeReader& node, const Expr& x) {
  const double alpha = node.real("alpha", 1);
  return exponential_below_zero(x, alpha, x / like(x, alpha));
}

Expr leaky_relu(NodeReader& node, const Expr& x) { return leak(x, like(x, node.real("alpha", 0.01F))); }

Expr thresholded_relu(NodeReader& node, const Expr& x) {
  return select(x > like(x, node.real("alpha", 1)), x, like(x, 0));
}

Expr hard_sigmoid(NodeReader& node, const Expr& x) {
  return ops::hard_sigmoid(x, node.real("alpha", 0.2F), node.real("beta", 0.5F));
}

Expr swish(NodeReader& node, const Expr& x) { return x * ops::sigmoid(x * like(x, node.real("alpha", 1))); }

Expr gelu(NodeReader& node, const Expr& x) {
  return node.choice("approximate", {"none", "tanh"}) == "tanh" ? ops::gelu_by_tanh(x) : ops::gelu(x);
}

Expr shrink(NodeReader& node, const Expr& x) {
  const Expr real = Expr::cast(is_float(x.type()) ? x.type() : DType::F64, x);
  const Expr limit = like(real, node.real("lambd", 0.5F));
  const Expr bias = like(real, node.real("bias", 0));
  return Expr::cast(x.type(),
                    select(real < -limit, real + bias, select(real > limit, real - bias, like(real, 0))));
}

Expr flip_bits(const Expr& x) {
  return Expr::make(Op::BitXor, {x, Expr(Scalar::from_integer(x.type(), -1))});
}

Import gated(Expr (*activation)(NodeReader&, const Expr&)) {
  return [activation](NodeReader& node) {
    const graph::ValueId gate = node.input(0);
    const graph::ValueId value = node.input(1);
    if (node.shape(gate) != node.shape(value))
      fail("the shapes {} and {} differ", shape_text(node.shape(gate)), shape_text(node.shape(value)));
    return node.elementwise({gate, value}, [&](const Elements& x) { return activation(node, x[0]) * x[1]; });
  };
}

Expr is_inf(NodeReader& node, const Expr& x) {
  const Expr positive = boolean(node.flag("detect_positive", true));
  const Expr negative = boolean(node.flag("detect_negative", true));
  return ops::is_infinite(x) && select(x > like(x, 0), positive, negative);
}

graph::ValueId import_prelu(NodeReader& node) {
  ops::check_broadcasts_to(node.shape(node.input(1)), node.shape(node.input(0)));
  return node.elementwise({node.input(0), node.input(1)},
                          [](const std::vector<Expr>& x) { return leak(x[0], x[1]); });
}

graph::ValueId import_clip(NodeReader& node) {
  std::vector<graph::ValueId> operands{node.input(0)};
  std::vector<Op> steps;
  const auto bound = [&](Op step, size_t position, std::string_view attribute, float otherwise) {
    const DType type = node.type(operands.front()).type;
    const std::optional<graph::ValueId> limit =
        node.opset() >= 11 ? node.optional_input(position)
                           : node.constant(Scalar::from_real(type, node.real(attribute, otherwise)));
    if (!limit) return;
    operands.push_back(node.reshape(*limit, {}));
    steps.push_back(step);
  };
  bound(Op::Max, 1, "min", std::numeric_limits<float>::lowest());
  bound(Op::Min, 2, "max", std::numeric_limits<float>::max());
  return node.elementwise(operands, [&](const std::vector<Expr>& x) {
    Expr result = x[0];
    for (size_t i = 0; i < steps.size(); ++i) result = Expr::make(steps[i], {result, x[i + 1]});
    return result;
  });
}

}  // namespace

std::vector<Operator> activation_operators() {
  return {
      {"Abs", 1, unary(Op::Abs)},
      {"Acos", 7, unary(ops::acos)},
      {"Acosh", 9, unary(ops::acosh)},
      {"Asin", 7, unary(ops::asin)},
      {"Asinh", 9, unary(ops::asinh)},
      {"Atan", 7, unary(Op::Atan)},
      {"Atanh", 9, unary(ops::atanh)},
      {"BitwiseNot", 18, unary(flip_bits)},
      {"Ceil", 1, unary(Op::Ceil)},
      {"Celu", 12, unary(celu)},
      {"Clip", 1, import_clip},
      {"Cos", 7, unary(Op::Cos)},
      {"Cosh", 9, unary(ops::cosh)},
      {"Elu", 1, unary(elu)},
      {"Erf", 9, unary(Op::Erf)},
      {"Exp", 1, unary(Op::Exp)},
      {"Expm1", 29, unary(ops::expm1)},
      {"Floor", 1, unary(Op::Floor)},
      {"GeGLU", 29, gated(gelu)},
      {"Gelu", 20, unary(gelu)},
      {"HardSigmoid", 1, unary(hard_sigmoid)},
      {"HardSwish", 14, unary(hard_swish)},
      {.name = "IsInf", .since = 10, .import = unary(is_inf), .rounded_inputs = {0}},
      {"IsNaN", 9, unary(ops::is_nan)},
      {"LeakyRelu", 1, unary(leaky_relu)},
      {"Log", 1, unary(Op::Log)},
      {"Log1p", 29, unary(ops::log1p)},
      {"Mish", 18, unary(mish)},
      {"Neg", 1, unary(Op::Neg)},
      {"Not", 1, unary(Op::Not)},
      {"PRelu", 1, import_prelu},
      {"Reciprocal", 1, unary(reciprocal)},
      {"Relu", 1, unary(relu)},
      {"Round", 11, unary(Op::Round)},
      {"Selu", 1, unary(selu)},
      {"Shrink", 9, unary(shrink)},
      {"Sigmoid", 1, unary(ops::sigmoid)},
      {"Sign", 9, unary(ops::sign)},
      {"Sin", 7, unary(Op::Sin)},
      {"Sinh", 9, unary(ops::sinh)},
      {"Softplus", 1, unary(ops::softplus)},
      {"Softsign", 1, unary(softsign)},
      {"Sqrt", 1, unary(Op::Sqrt)},
      {"SwiGLU", 28, gated(swish)},
      {"Swish", 24, unary(swish)},
      {"Tan", 7, unary(ops::tan)},
      {"Tanh", 1, unary(Op::Tanh)},
      {"ThresholdedRelu", 10, unary(thresholded_relu)},
  };
}

}  // namespace lw::importer
