#pragma once

#include "compiler/ir/expr.h"

namespace lw::inline ir {

/// The value of a unary or binary operation, from Op::Neg on. A unary one ignores `b`.
Scalar apply(Op op, Scalar a, Scalar b = {});

Scalar fused_multiply_add(Scalar a, Scalar b, Scalar c);

/// The value of any such operation. `operand` gives the value at each position.
template <typename Operand>
Scalar apply_to_operands(const Expr& operation, Operand operand) {
  if (operation.op() == Op::Fma) return fused_multiply_add(operand(0), operand(1), operand(2));
  return apply(operation.op(), operand(0), operation.args().size() > 1 ? operand(1) : Scalar());
}

}  // namespace lw::inline ir
