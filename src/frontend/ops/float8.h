#pragma once

#include "compiler/ir/expr.h"

namespace lw::ops {

// The compiler takes an 8-bit float for a byte. These work out what the byte stands for.

/// As f32.
Expr from_float8(const Expr& byte);

/// Rounds an f32 or an f64 to the nearest, ties to even. What is too large becomes the largest value if it
/// `saturates`, and otherwise infinity, or NaN where the type has none.
Expr to_float8(const Expr& x, DType type, bool saturates);

}  // namespace lw::ops
