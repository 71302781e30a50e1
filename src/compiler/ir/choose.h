#pragma once

#include <span>

#include "compiler/ir/expr.h"

namespace lw::inline ir {

/// The item at `index`, where the first stands at `first`. A balanced tree of selects keeps the nesting
/// shallow.
inline Expr choose(const Expr& index, std::span<const Expr> items, size_t first = 0) {
  if (items.size() == 1) return items.front();
  const size_t half = items.size() / 2;
  const Expr low = choose(index, items.first(half), first);
  const Expr high = choose(index, items.subspan(half), first + half);
  return low == high ? low : select(index < Expr(first + half), low, high);
}

}  // namespace lw::inline ir
