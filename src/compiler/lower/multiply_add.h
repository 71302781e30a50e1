#pragma once

#include "compiler/lower/stmt.h"

namespace lw::lower {

/// Whether a store is `sum = sum + a * b`, the one place where generated code rounds a multiplication and an
/// addition together. Anywhere else, one reader of the product would see it rounded and another would not, so
/// that `a * a - a * a` could be negative.
inline bool is_multiply_add(const Store& store) {
  const auto& [buffer, offset, value] = store.items.front();
  return store.items.size() == 1 && (value.type() == DType::F32 || value.type() == DType::F64) &&
         value.op() == Op::Add && value.arg(1).op() == Op::Mul &&
         value.arg(0) == Expr::load(buffer, value.type(), {offset});
}

}  // namespace lw::lower
