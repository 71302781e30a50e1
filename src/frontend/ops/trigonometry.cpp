#include "frontend/ops/trigonometry.h"

#include <numbers>

#include "frontend/ops/elementwise.h"

namespace lw::ops {
namespace {

/// From here on, 1 is lost beside the square.
constexpr double kLarge = 1e9;

Expr root(const Expr& x) { return Expr::make(Op::Sqrt, {x}); }
Expr with_sign_of(const Expr& x, const Expr& positive) { return select(x < like(x, 0), -positive, positive); }
Expr log_of_twice(const Expr& x) { return Expr::make(Op::Log, {x}) + like(x, std::numbers::ln2); }

/// exp(|x|) / 2, which may be finite where exp(|x|) is not.
Expr half_exponential(const Expr& x) {
  const Expr factor = Expr::make(Op::Exp, {magnitude(x) * like(x, 0.5)});
  return factor * like(x, 0.5) * factor;
}

}  // namespace

Expr tan(const Expr& x) { return Expr::make(Op::Sin, {x}) / Expr::make(Op::Cos, {x}); }

Expr asin(const Expr& x) { return Expr::make(Op::Atan, {x / root((like(x, 1) - x) * (like(x, 1) + x))}); }

Expr acos(const Expr& x) {
  return like(x, 2) * Expr::make(Op::Atan, {root((like(x, 1) - x) / (like(x, 1) + x))});
}

Expr cosh(const Expr& x) {
  const Expr half = half_exponential(x);
  return half + like(x, 0.25) / half;
}

Expr sinh(const Expr& x) { return Expr::make(Op::Tanh, {x}) * cosh(x); }

Expr asinh(const Expr& x) {
  const Expr one = like(x, 1);
  const Expr size = magnitude(x);
  const Expr moderate = log1p(size + x * x / (one + root(one + x * x)));
  return with_sign_of(x, select(size > like(x, kLarge), log_of_twice(size), moderate));
}

Expr acosh(const Expr& x) {
  const Expr excess = x - like(x, 1);
  return select(x > like(x, kLarge), log_of_twice(x), log1p(excess + root(excess) * root(x + like(x, 1))));
}

Expr atanh(const Expr& x) { return like(x, 0.5) * (log1p(x) - log1p(-x)); }

}  // namespace lw::ops
