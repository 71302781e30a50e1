#pragma once

#include "frontend/ops/build.h"

namespace lw::ops {

/// Gives an element of the result from one of each operand.
using ElementFunction = std::function<Expr(const std::vector<Expr>&)>;

/// The operands broadcast together.
Computation elementwise(const std::vector<TensorType>& operands, const ElementFunction& function);

/// 0, 1, 2, ... as i64.
Computation count_up(const Expr& size);

Computation copy(const TensorType& x);

// Functions of elements, beyond those of the IR.

/// `value` in the type of `x`.
inline Expr like(const Expr& x, double value) { return constant(x.type(), value); }

inline Expr magnitude(const Expr& x) { return Expr::make(Op::Abs, {x}); }

Expr is_nan(const Expr& x);
Expr is_infinite(const Expr& x);
Expr sign(const Expr& x);
Expr sigmoid(const Expr& x);
Expr hard_sigmoid(const Expr& x, double slope, double offset);
Expr log1p(const Expr& x);
Expr expm1(const Expr& x);
Expr softplus(const Expr& x);
Expr gelu(const Expr& x);
Expr gelu_by_tanh(const Expr& x);
/// Rounds an integer quotient toward zero, as C does.
Expr truncating_divide(const Expr& a, const Expr& b);
/// With the sign of the divisor, and with that of the dividend.
Expr floor_remainder(const Expr& a, const Expr& b);
Expr truncating_remainder(const Expr& a, const Expr& b);
/// Whether `a` is the larger, or with `largest` false the smaller. NaN counts as larger than any number.
Expr outranks(const Expr& a, const Expr& b, bool largest);
/// In the type of `base`. A small whole literal exponent becomes a product.
Expr power(const Expr& base, const Expr& exponent);

}  // namespace lw::ops
