#pragma once

#include <optional>
#include <set>
#include <vector>

#include "compiler/ir/computation.h"
#include "compiler/ir/ranges.h"

namespace lw::ops {

/// A stage that sums `image[...] * weights[...]`, with constant weights and a window that slides.
struct Correlation {
  /// One index of the image is `stride * position + dilation * tap + offset`.
  struct Slide {
    size_t dimension;
    Axis position;
    Axis tap;
    /// One of these two is 1.
    int64_t stride;
    int64_t dilation;
    /// Of the stage's other spatial axes.
    Expr offset;
  };

  Expr image;
  Expr weights;
  /// There is at least one.
  std::vector<Slide> slides;
  /// The stage's spatial axes that do not slide, and its reduction axes that are no taps.
  std::vector<Axis> others;
  std::vector<Axis> depth;
};

std::optional<Correlation> as_correlation(const Computation& computation, const Stage& stage);

/// The constants, and the temporaries that are made from constants alone.
std::set<Symbol> known_at_load(const Computation& computation);

/// The inputs of a computation, and the stages behind some of its tensors: what a guard starts from.
Computation stages_behind(const Computation& computation, std::set<Symbol> needed);

/// The axes that an expression mentions.
std::vector<Axis> those_in(const Expr& expr, std::vector<Axis> axes);

Ranges ranges_over(const std::vector<Axis>& axes);

}  // namespace lw::ops
