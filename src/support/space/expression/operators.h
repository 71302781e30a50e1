#pragma once

#include "support/space/expression/object.h"
#include "support/space/expression/syntax.h"

namespace lw::space {

// Python's operators, but for those that may skip an operand. No operand is undefined.

Object unary(Expression::Kind kind, Object a);
Object binary(Expression::Kind kind, Object a, Object b, Heap& heap);

[[noreturn]] void fail_overflow();

}  // namespace lw::space
