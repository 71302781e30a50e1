#pragma once

#include "compiler/ir/computation.h"

namespace lw::inline ir {

/// Gives a reduction that leaves out some terms one form, `select(condition, term, identity)`, however it was
/// worded. A condition that equates an axis with data gets the axis alone on its left.
///
///   sum(k) i32(I[k] + 2 == b)                 =>  sum(k) select(b == I[k] + 2, 1, 0)
///   sum(k) select(k > i, 0, A[i, k])          =>  sum(k) select(k <= i, A[i, k], 0)
void normalise_mask(Stage& stage);

/// The condition of a reduction in that form.
std::optional<Expr> mask_of(const Stage& stage);

/// One comparison of such a condition, as a limit of a reduction axis.
struct Limit {
  Expr test;
  /// The axis is below this if the limit is an upper one, and otherwise at least this.
  Expr value;
  bool is_upper;
};

/// The limits of a stage's last reduction axis.
std::vector<Limit> limits_of(const Stage& stage);

/// Whether data say which few terms each result has, as the row pointers of a sparse matrix do.
bool is_sparse(const Stage& stage);

/// The points of all of a stage's axes, but for a sparse one each stored term counts once.
double expected_points(const Stage& stage);

/// The axes that such a condition equates with an index from data, as a scatter's does.
std::vector<Axis> scattered_axes(const Stage& stage);

/// The opposite of a condition, without a `!` if it compares integers.
Expr negation_of(const Expr& condition);

/// For an equality of i64 values: what `variable` must be for it to hold, if that is plain to see.
std::optional<Expr> solve_for(Symbol variable, const Expr& equality);

}  // namespace lw::inline ir
