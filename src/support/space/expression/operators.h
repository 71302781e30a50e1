#pragma once

#include "autotune/expression/object.h"
#include "autotune/expression/syntax.h"

namespace loopwright::autotune {

// Python's operators, but for those that may skip an operand. No operand is undefined.

Object unary(Expression::Kind kind, Object a);
Object binary(Expression::Kind kind, Object a, Object b, Heap& heap);

[[noreturn]] void fail_overflow();

}  // namespace loopwright::autotune
