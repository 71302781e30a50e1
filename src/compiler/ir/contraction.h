#pragma once

#include "compiler/ir/computation.h"

namespace lw::inline ir {

/// A reduction seen as a batch of matrix products:
///
///   C[batch, rows, columns] = reduce(depth) f(A[batch, rows, depth], B[batch, depth, columns])
///
/// Each role may have any number of axes, which keep the stage's order. Axes of one value count as batch.
/// The roles come from the loads alone, so casts, zero points and the combiner do not matter.
struct Contraction {
  std::vector<Axis> batch;
  std::vector<Axis> rows;
  std::vector<Axis> columns;
  std::vector<Axis> depth;
  std::vector<Expr> row_operands;
  std::vector<Expr> column_operands;
};

/// The view in which `column` is a column axis. The loads that move along it are the column operands. There
/// may be no rows, as in a pool.
Contraction contraction_along(const Stage& reduction, const Axis& column);

/// A view in which both sides have an axis of their own, so that a tile reuses every element that it loads.
/// A matrix product has one, but a depthwise convolution does not.
std::optional<Contraction> find_contraction(const Stage& stage);

inline bool has_reuse(const Stage& stage) { return find_contraction(stage).has_value(); }

/// Whether a stage sums the products of two different loads, and so is linear in each.
bool is_bilinear(const Stage& stage);

/// A term `(f32(a * b) + offset) * scale`, where `a * b` is a product of integers. While the offset and the
/// scale stay the same, as in a block of quantised weights, the products can be summed as integers.
struct ScaledProduct {
  Expr product;
  std::optional<Expr> offset;
  Expr scale;

  [[nodiscard]] bool scaling_mentions(Symbol variable) const;
};

std::optional<ScaledProduct> as_scaled_product(const Expr& term);

}  // namespace lw::inline ir
