#pragma once

#include "compiler/ir/expr.h"
#include "compiler/ir/ranges.h"

namespace lw::inline ir {

/// An expression with the same value wherever `ranges` holds. Indices come out as canonical sums, with
/// the divisions, remainders, minima and comparisons that the ranges decide removed. Floating-point
/// arithmetic is only folded, never reordered.
Expr simplify(const Expr& expr, const Ranges& ranges = {});

}  // namespace lw::inline ir
