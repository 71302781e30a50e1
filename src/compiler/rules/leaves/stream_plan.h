#pragma once

#include "compiler/rules/leaves/leaf.h"

namespace lw::rules {

/// Threads and vectors lengthen the compilation, which a stage that runs once repays from about so many
/// points.
inline constexpr double kLargeAtLoad = 1 << 19;

/// The axes that every schedule without a register tile for products unrolls, so that the work which does not
/// depend on them is done once: a few taps, and a few channels that share the indices of a gather.
std::vector<Axis> short_axes(const Stage& stage);

/// Whether an axis has too few values to fill a vector, as the channels of a colour image have.
bool is_narrow(const Axis& axis, int64_t lanes);

/// One choice of what the lanes of a stream run along.
struct VectorChoice {
  /// Nothing if every axis has one value, or is unrolled.
  std::optional<Axis> axis;
  /// A narrow axis inside it, which is fused with it.
  std::optional<Axis> joined;
  /// 1 for scalar code, which is unrolled along the axis.
  int64_t lanes = 1;
  bool reduces = false;
  std::vector<Axis> unrolled;
  /// For one vector of terms, and for one of results.
  cycles::Work term;
  cycles::Work result;
  /// The suggested lanes of a step, over all its vectors, and without the joined axis.
  int64_t step_lanes = 1;
};

/// The roles of a stage's axes in a stream's loops.
struct StreamPlan {
  /// Outermost first.
  std::vector<Axis> outer;
  /// They run inside a step, since a producer makes all their values at once.
  std::vector<Axis> inner;
  std::vector<Axis> reduced;
  /// Never empty.
  std::vector<VectorChoice> choices;
};

StreamPlan plan_stream(const Draft& draft, const StageView& view);

/// Gives an untouched stage vectors, but no holes and no threads.
void stream_plainly(Draft& draft, Symbol stage);

}  // namespace lw::rules
