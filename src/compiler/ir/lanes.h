#pragma once

#include <span>

#include "compiler/ir/expr.h"

namespace lw::inline ir {

/// The bytes that a lane takes in vector code for these values. That is the size of the first value's type,
/// unless the way to a narrow value leads through wider ones, as from f32 to u8.
int lane_bytes(std::span<const Expr> values);

/// The elements that the lanes of a vector read, if they lie close together.
struct LanePattern {
  /// The least offset of any lane.
  Expr first;
  /// For each lane, counted from `first`.
  std::vector<int> places;
};

/// A few loads and shuffles beat a load for each lane as long as this many vectors span the elements.
inline constexpr int kMaxShuffledVectors = 4;

/// Nothing unless the distances between the offsets of `lane` = 0, 1, ... are constant, and short enough.
std::optional<LanePattern> lane_pattern(const Expr& offset, Symbol lane, int lanes);

}  // namespace lw::inline ir
