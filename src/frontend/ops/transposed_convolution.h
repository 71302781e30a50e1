#pragma once

#include <optional>

#include "frontend/ops/build.h"

namespace lw::ops {

/// Along one spatial dimension, tap `k` adds cell `i` of the image to cell `i * stride + k * dilation - crop`
/// of the result, if that is among its `extent` cells. `crop` may be negative.
struct Spread {
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t crop = 0;
  Expr extent = 1;
};

/// `image` is [batch, channels, spatial...], `weights` is [channels, filters / groups, window...], and `bias`
/// is [filters]. The zeros between the image's cells are never multiplied, and those round the image only
/// if `weights_are_finite`, since zero times infinity is NaN.
Computation transposed_convolution(const TensorType& image, const TensorType& weights,
                                   const std::optional<TensorType>& bias, const std::vector<Spread>& spreads,
                                   int64_t groups, bool weights_are_finite);

}  // namespace lw::ops
