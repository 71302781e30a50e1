#pragma once

#include "frontend/ops/window.h"

namespace lw::ops {

// Operators that read an image of [batch, channels, spatial...] between its cells, or that put one together.

struct RoiPooling {
  /// The bins of a region: its rows, then its columns.
  std::array<int64_t, 2> bins;
  /// The samples along each side of a bin; 0 for about one in each cell.
  int64_t samples;
  double scale;
  /// Whether a coordinate counts from the edge of the image, rather than from the centre of its first cell.
  bool is_half_pixel;
  bool takes_largest;
};

/// `regions` is [count, 4], with x before y. Gives the most samples that any bin has down and across.
Computation most_roi_samples(const TensorType& regions, const RoiPooling& how);

/// Its third operand says which image each region lies in. `most_samples` holds at least those above.
Computation roi_align(const TensorType& image, const TensorType& regions, const TensorType& images,
                      const Sizes& most_samples, const RoiPooling& how);

/// What a deformable convolution multiplies: [batch, positions..., channels, taps]. `offsets` is
/// [batch, groups * taps * dimensions, positions...], and `mask` is the same without the dimensions.
Computation deformed_cells(const TensorType& image, const TensorType& offsets,
                           const std::optional<TensorType>& mask, const Window& window, int64_t groups);

/// Adds up the windows in [batch, channels * taps, positions] to an image whose spatial sizes are `cells`.
Computation fold_windows(const TensorType& columns, const Sizes& cells, const Window& window);

}  // namespace lw::ops
