#pragma once

#include "compiler/ir/computation.h"

namespace lw::inline ir {

/// Gives the indices that mirror or wrap round at a border one form, however they were worded: a chain of
/// selects, whose last side serves the middle of the axes. Lowering can then peel the borders off.
///
///   X[abs(i - 2)]     =>  X[select(i - 2 < 0, 2 - i, i - 2)]
///   X[(i + 1) % 100]  =>  X[select(100 <= i + 1, i - 99, i + 1)]
Expr with_borders_apart(const Expr& value, const std::vector<Axis>& axes);

/// What an index in that form, or a clamped one, is away from the borders.
Expr interior_of(Expr index);

}  // namespace lw::inline ir
