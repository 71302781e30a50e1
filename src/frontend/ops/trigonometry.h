#pragma once

#include "compiler/ir/expr.h"

// Circular and hyperbolic functions of elements, in forms that lose no digits near zero and do not overflow
// early.

namespace lw::ops {

Expr tan(const Expr& x);
Expr asin(const Expr& x);
Expr acos(const Expr& x);
Expr sinh(const Expr& x);
Expr cosh(const Expr& x);
Expr asinh(const Expr& x);
Expr acosh(const Expr& x);
Expr atanh(const Expr& x);

}  // namespace lw::ops
