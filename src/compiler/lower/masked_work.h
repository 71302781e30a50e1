#pragma once

#include "compiler/ir/masks.h"
#include "compiler/lower/bounded_loops.h"

namespace lw::lower {

// The work of a reduction that a condition on its axes makes needless. `loops` are the block's own, from its
// first reduction loop on. A tile that straddles the edge of the mask runs whole, and keeps the condition.

/// Guards that leave out masked terms:
///
///   for k < N: sum += (k <= i ? A[i, k] : 0)  =>  for k < i + 1: ...
std::vector<Expr> guards_of_mask(const Block& block, Loops loops, const Ranges& ranges);

/// When any result that the loops make needs its sum; nothing if that is always so:
///
///   for k: sum += ...                   if j <= i:
///   Y[i, j] = j <= i ? sum : 0      =>    for k: sum += ...
///                                       Y[i, j] = j <= i ? sum : 0
std::optional<Expr> sums_are_used(const Block& block, Loops loops, const Ranges& ranges);

/// The limits of a sparse reduction that come from data, and that are known before `loops` reach its last
/// axis.
std::vector<Limit> limits_from_data(const Block& block, Loops loops);

}  // namespace lw::lower
