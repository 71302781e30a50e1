#pragma once

#include "compiler/ir/expr.h"

namespace lw::inline ir {

/// The value of a unary or binary operation, from Op::Neg on. A unary one ignores `b`.
Scalar apply(Op op, Scalar a, Scalar b = {});

}  // namespace lw::inline ir
