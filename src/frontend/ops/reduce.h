#pragma once

#include "frontend/ops/build.h"

// With `keep`, a reduced dimension stays, with extent 1.

namespace lw::ops {

enum class Statistic : std::uint8_t {
  Sum,
  Mean,
  Product,
  Maximum,
  Minimum,
  SumOfMagnitudes,
  SumOfSquares,
  EuclideanNorm,
  LogOfSum,
  LogSumExp,
};

Computation reduce(const TensorType& x, Statistic statistic, const Dimensions& reduced, bool keep);

enum class Extreme : std::uint8_t { Largest, Smallest };
enum class Tie : std::uint8_t { First, Last };

/// The position of the extreme element along a dimension. A NaN beats every number.
Computation position_of(const TensorType& x, Extreme extreme, Tie tie, size_t dimension, bool keep);

}  // namespace lw::ops
