#pragma once

#include "frontend/ops/build.h"

namespace lw::ops {

/// Cuts each row of a matrix into groups of `group` elements, and gives the positions of the best `count` in
/// each, the best first. Of equals the earlier wins, and NaN is larger than any number. If a short last group
/// has too few, positions beyond the row make up the rest.
///
/// Every element is compared with all of its group, which runs in vectors, and then scattered to its rank.
Computation best_of_groups(const TensorType& rows, int64_t group, int64_t count, bool largest);

/// Each row of a matrix is runs of `run` elements, each with its best first. Merges them in pairs, and gives
/// the positions of the best `count` in each pair, by the same rules. It takes linear time.
Computation best_of_pairs(const TensorType& rows, int64_t run, int64_t count, bool largest);

/// The elements at such positions, with `beyond` for those past the row's end.
Computation take_from_rows(const TensorType& rows, const TensorType& positions, const Expr& beyond);

/// What every element outranks or equals.
Expr worst_of(DType type, bool largest);

}  // namespace lw::ops
