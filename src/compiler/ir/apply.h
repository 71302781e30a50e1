#pragma once

#include "ir/expr.h"

namespace lw {

/// The value of a unary or binary operation, from Op::Neg on. A unary one ignores `b`.
Scalar apply(Op op, Scalar a, Scalar b = {});

}  // namespace lw
