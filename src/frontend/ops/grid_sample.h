#pragma once

#include "frontend/ops/build.h"

// A grid has coordinates from -1 to 1 in its last dimension, that of the image's last dimension first.

namespace lw::ops {

struct Sampling {
  enum class Mode : std::uint8_t { Nearest, Linear, Cubic };
  enum class Outside : std::uint8_t { Zeros, Border, Reflection };

  Mode mode;
  Outside outside;
  /// Whether -1 and 1 are the centres of the end cells, rather than their outer edges.
  bool aligns_corners;
};

/// `image` is [batch, channels, spatial...] and `grid` is [batch, results..., coordinates]. An open size of
/// the image is at least 2.
Computation grid_sample(const TensorType& image, const TensorType& grid, const Sampling& how);

/// The grid that `matrices`, [batch, coordinates, coordinates + 1], make of the cells of `spatial`.
Computation affine_grid(const TensorType& matrices, const Sizes& spatial, bool aligns_corners);

}  // namespace lw::ops
