#pragma once

#include "compiler/schedule/loop_tree.h"

namespace lw::inline schedule {

/// How many of the last slices along a dimension of a stage a reader reads, counted in the stage's direction.
int64_t last_slices_read(const Block& reader, const Stage& stage, size_t dimension);

/// What a ring buffer for a recurrence has to keep.
struct RingNeeds {
  size_t dimension;
  /// How many slices back the stages in the recurrence's loop look.
  int64_t reach = 0;
  /// The last slices, which other stages read afterwards.
  int64_t kept = 0;

  /// A size at which no slice is overwritten while it may still be read.
  [[nodiscard]] int64_t safe_size() const { return std::max(reach + 1, kept); }
};

/// The first axis along which a recurrence reads other points than its own. Its loops must be as written.
std::optional<size_t> time_axis_of(const LoopTree& tree, Symbol stage);

/// For a dimension that one loop runs over. Nothing if a ring would save little, or the stage is an output.
std::optional<RingNeeds> ring_needs(const LoopTree& tree, Symbol stage, size_t dimension);

}  // namespace lw::inline schedule
