#pragma once

#include "compiler/rules/draft.h"

namespace lw::rules {

/// A reduction whose window slides along a row of pixels, each with contiguous channels that a vector can
/// read at once: a pool, or a convolution that is depthwise or has groups narrower than two vectors.
struct Window {
  Stage stage;
  /// What the window reads.
  Expr image;
  /// The other spatial axes, outermost first. The last counts the rows.
  std::vector<Axis> outer;
  Axis row;
  Axis channels;
  /// The reduction's axes, apart from `depth`, which count the image's channels in a group.
  std::vector<Axis> taps;
  std::vector<Axis> depth;
  /// The fewest vectors that hold whole groups.
  int64_t period = 1;
  /// Whether the image is padding, which the window alone reads.
  bool is_padded = false;
};

std::optional<Window> find_window(const Draft& draft, const Stage& stage);

/// What a window's vectors take, when its image is at hand.
double cycles_of(const Draft& draft, const Window& window);

/// The loops round a window's register tile, which is some pixels of a row by some vectors of channels.
struct WindowLoops {
  /// Over the `outer` axes.
  std::vector<Symbol> outer;
  Symbol pixels;
  Symbol channels;
};

/// Adds the register tile, and the panels of its weights. Its loops come innermost.
WindowLoops tile_registers(Draft& draft, const Window& window, const Expr& vectors);

/// The largest parts, up to `limit`, that leave little of an extent to a short remainder.
inline int64_t even_part(int64_t extent, int64_t limit) { return ceil_div(extent, ceil_div(extent, limit)); }

}  // namespace lw::rules
