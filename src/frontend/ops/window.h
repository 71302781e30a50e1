#pragma once

#include <optional>

#include "frontend/ops/build.h"

// Operators that slide a window over an image of shape [batch, channels, spatial...].

namespace lw::ops {

inline constexpr size_t kFirstSpatial = 2;

/// How a window moves along one spatial dimension.
struct Slide {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  /// Constants, unless they make up for what an open size leaves over.
  Expr pad_before = 0;
  Expr pad_after = 0;
  /// Adds a last position that hangs over the padding, unless it starts beyond the image.
  bool round_up = false;
  /// Whether the pads are such that it takes a position for each `stride` cells.
  bool covers_all = false;

  /// From the window's first cell to its last.
  [[nodiscard]] int64_t span() const { return ((size - 1) * dilation) + 1; }
  /// How many positions the window takes over `extent` cells. Refuses a window that does not fit, unless
  /// rounding up leaves it one position or none.
  [[nodiscard]] Expr positions(const Expr& extent) const;
  /// The cells that it passes over there, from the start of the padding.
  [[nodiscard]] Expr reach(const Expr& extent) const;
  /// Whether it may reach beyond the last of them.
  [[nodiscard]] bool overhangs(const Expr& extent) const;
};

using Window = std::vector<Slide>;

/// `weights` is [filters, channels / groups, window...], and `bias` is [filters].
Computation convolution(const TensorType& image, const TensorType& weights,
                        const std::optional<TensorType>& bias, const Window& window, int64_t groups);

Computation max_pool(const TensorType& image, const Window& window);

/// Where each window's largest cell lies: the sum of its indices in the image times `strides`.
Computation max_pool_positions(const TensorType& image, const Window& window, const Sizes& strides);

Computation sum_pool(const TensorType& image, const Window& window);

/// Divides by the cells that lie in the image, and with `count_padding` also by those in its padding.
Computation average_pool(const TensorType& image, const Window& window, bool count_padding);

}  // namespace lw::ops
