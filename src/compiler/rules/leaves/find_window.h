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
  /// The reduction's axes, apart from `depth`, which count the image's channels in a group. Those that slide
  /// along the row come last, if their order is free.
  std::vector<Axis> taps;
  std::vector<Axis> depth;
  /// The fewest vectors that hold whole groups.
  int64_t period = 1;
};

std::optional<Window> find_window(const Draft& draft, const Stage& stage);

}  // namespace lw::rules
