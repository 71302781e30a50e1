#pragma once

#include "ops/build.h"

namespace lw::ops {

/// Gives an element of the result from one of each operand.
using ElementFunction = std::function<Expr(const std::vector<Expr>&)>;

/// The operands broadcast together.
Computation elementwise(const std::vector<TensorType>& operands, const ElementFunction& function);

Computation copy(const TensorType& x);

// Functions of elements, beyond those of the IR.

/// `value` in the type of `x`.
inline Expr like(const Expr& x, double value) { return constant(x.type(), value); }

Expr is_nan(const Expr& x);
Expr is_infinite(const Expr& x);
Expr sign(const Expr& x);
Expr sigmoid(const Expr& x);
Expr hard_sigmoid(const Expr& x, double slope, double offset);
Expr softplus(const Expr& x);
Expr gelu(const Expr& x);
Expr gelu_by_tanh(const Expr& x);
/// Rounds an integer quotient toward zero, as C does.
Expr truncating_divide(const Expr& a, const Expr& b);
/// In the type of `base`. A small whole literal exponent becomes a product.
Expr power(const Expr& base, const Expr& exponent);

}  // namespace lw::ops
