#pragma once

#include "frontend/ops/build.h"

// Resizing goes a dimension at a time, through tables of the cells that each result reads and of their
// weights.

namespace lw::ops {

struct Filter {
  enum class Kind : std::uint8_t { Linear, Cubic };

  Kind kind = Kind::Linear;
  double cubic_coefficient = -0.75;
  /// Widens the filter, to average what a smaller result leaves out.
  double stretch = 1;
  /// Whether cells beyond the ends count for nothing, rather than repeating the last.
  bool excludes_outside = false;
};

// For results that lie at `positions`, a list of f64: tables of [results, taps]. The cells may lie beyond the
// ends.
Computation tap_cells(const TensorType& positions, const Filter& filter);
Computation tap_weights(const TensorType& positions, const Expr& extent, const Filter& filter, DType type);

/// Its further operands are the two tables.
Computation interpolate(const TensorType& x, size_t dimension, const TensorType& cells);
/// Has an operand for each of the `resized` dimensions: a list of the cells to take.
Computation take_cells(const TensorType& x, const Dimensions& resized, const Sizes& sizes);

/// The cubic convolution kernel of Keys, for a distance of at most 2.
Expr cubic_weight(const Expr& distance, double coefficient);

}  // namespace lw::ops
