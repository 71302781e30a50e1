#include "frontend/ops/elementwise.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace lw::ops {
namespace {

/// Each further factor adds a rounding error.
constexpr double kLargestExponentAsProduct = 8;

Expr product_of_copies(const Expr& base, int count) {
  if (count == 1) return base;
  const Expr half = product_of_copies(base, count / 2);
  return count % 2 == 0 ? half * half : half * half * base;
}

}  // namespace

Computation elementwise(const std::vector<TensorType>& operands, const ElementFunction& function) {
  Shape shape;
  for (const TensorType& operand : operands) shape = broadcast_shape(shape, operand.shape);
  const std::vector<Axis> axes = axes_over(shape);
  Computation computation;
  std::vector<Expr> elements;
  elements.reserve(operands.size());
  for (const TensorType& operand : operands) {
    elements.push_back(read_broadcast(add_operand(computation, operand), axes));
  }
  computation.add_map("y", axes, function(elements));
  return computation;
}

Computation count_up(const Expr& size) {
  Computation computation;
  const Axis index = axis_over("i", size);
  computation.add_map("y", {index}, index.var());
  return computation;
}

Computation copy(const TensorType& x) {
  return elementwise({x}, [](const std::vector<Expr>& elements) { return elements.front(); });
}

Expr is_nan(const Expr& x) { return is_float(x.type()) ? Expr::make(Op::Ne, {x, x}) : boolean(false); }

Expr is_infinite(const Expr& x) {
  if (!is_float(x.type())) return boolean(false);
  return equal(Expr::make(Op::Abs, {x}), like(x, std::numeric_limits<double>::infinity()));
}

Expr sign(const Expr& x) {
  const Expr zero = like(x, 0);
  return select(x > zero, like(x, 1), select(x < zero, like(x, -1), x));
}

Expr sigmoid(const Expr& x) { return like(x, 1) / (like(x, 1) + Expr::make(Op::Exp, {-x})); }

Expr hard_sigmoid(const Expr& x, double slope, double offset) {
  return minimum(maximum(x * like(x, slope) + like(x, offset), like(x, 0)), like(x, 1));
}

Expr log1p(const Expr& x) {
  // Corrected for the digits of x that the sum rounds away.
  const Expr one = like(x, 1);
  const Expr sum = one + x;
  const Expr infinity = like(x, std::numeric_limits<double>::infinity());
  return select(equal(sum, one) || equal(x, infinity), x, Expr::make(Op::Log, {sum}) * (x / (sum - one)));
}

Expr expm1(const Expr& x) {
  const Expr one = like(x, 1);
  const Expr magnitude = Expr::make(Op::Abs, {x});
  const Expr half = Expr::make(Op::Tanh, {x * like(x, 0.5)});
  const Expr near_zero = select(magnitude < like(x, 1e-17), x, (half + half) / (one - half));
  return select(magnitude < like(x, 0.5), near_zero, Expr::make(Op::Exp, {x}) - one);
}

Expr softplus(const Expr& x) {
  // The exponent is never positive, so that a large x does not overflow.
  const Expr small = Expr::make(Op::Exp, {-Expr::make(Op::Abs, {x})});
  // log1p(small), without its test for infinity.
  const Expr one = like(x, 1);
  const Expr sum = one + small;
  return maximum(x, like(x, 0)) +
         select(equal(sum, one), small, Expr::make(Op::Log, {sum}) * small / (sum - one));
}

Expr gelu(const Expr& x) {
  return x * like(x, 0.5) * (like(x, 1) + Expr::make(Op::Erf, {x * like(x, 1 / std::numbers::sqrt2)}));
}

Expr gelu_by_tanh(const Expr& x) {
  const Expr inner = (x + like(x, 0.044715) * x * x * x) * like(x, std::sqrt(2 / std::numbers::pi));
  return x * like(x, 0.5) * (like(x, 1) + Expr::make(Op::Tanh, {inner}));
}

Expr truncating_divide(const Expr& a, const Expr& b) {
  Expr quotient = a / b;
  if (!is_signed_integer(a.type())) return quotient;
  const Expr zero = like(a, 0);
  return select(quotient < zero && !equal(a % b, zero), quotient + like(a, 1), quotient);
}

Expr floor_remainder(const Expr& a, const Expr& b) {
  if (!is_float(a.type())) return a % b;
  const Expr rest = truncating_remainder(a, b);
  const Expr zero = like(a, 0);
  const Expr signed_zero = select(b < zero, like(a, -0.0), zero);
  return select(equal(rest, zero), signed_zero, select(equal(rest < zero, b < zero), rest, rest + b));
}

Expr truncating_remainder(const Expr& a, const Expr& b) {
  return is_float(a.type()) ? Expr::make(Op::Fmod, {a, b}) : a - truncating_divide(a, b) * b;
}

Expr outranks(const Expr& a, const Expr& b, bool largest) {
  return largest ? a > b || (is_nan(a) && !is_nan(b)) : outranks(b, a, true);
}

Expr power(const Expr& base, const Expr& exponent) {
  if (exponent.op() == Op::Const) {
    const double count = exponent.value().real();
    if (count >= 1 && count <= kLargestExponentAsProduct && count == std::floor(count)) {
      return product_of_copies(base, static_cast<int>(count));
    }
  }
  if (is_float(base.type())) return Expr::make(Op::Pow, {base, Expr::cast(base.type(), exponent)});
  const Expr real = Expr::make(Op::Pow, {Expr::cast(DType::F64, base), Expr::cast(DType::F64, exponent)});
  Expr rounded = Expr::cast(base.type(), is_float(exponent.type()) ? real : Expr::make(Op::Round, {real}));
  if (base.type() != DType::I64 || is_float(exponent.type())) return rounded;
  // f64 has fewer digits than i64. Squaring keeps them all, for every exponent whose power can fit.
  constexpr int kBitsOfExponent = 6;
  const Expr count = Expr::cast(DType::I64, exponent);
  Expr exact = 1;
  Expr square = base;
  for (int bit = 0; bit < kBitsOfExponent; ++bit, square = square * square)
    exact = exact * select(equal(count / (1 << bit) % 2, 1), square, 1);
  return select(count >= 0 && count < (1 << kBitsOfExponent), exact, rounded);
}

}  // namespace lw::ops
