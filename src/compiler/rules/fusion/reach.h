#pragma once

#include <span>

#include "compiler/ir/computation.h"

namespace lw::rules {

/// A bit for each axis of a group's root.
using AxisSet = std::uint64_t;

/// The values that an index takes in the first tile of a group, and how they change from tile to tile. It
/// estimates what `span_of` works out on real loops, in far less time.
struct Reach {
  int64_t lo = 0;
  int64_t hi = 0;
  /// The axes along which the next tile reaches other values.
  AxisSet moves = 0;
  /// Those along which it would with some other size of tile.
  AxisSet mentions = 0;
  /// How far it moves for each point along such an axis, if there is just one.
  double slope = 0;
  /// Whether it never moves backwards.
  bool is_steady = true;
  /// Whether it may take any value, as an index from data does.
  bool is_anywhere = false;

  [[nodiscard]] int64_t width() const { return hi - lo + 1; }
  /// Within a dimension of this extent. A reach that covers all of it does not move.
  [[nodiscard]] Reach within(int64_t extent) const;
};

/// `values` has the reach of each of the `axes`.
Reach reach_of(const Expr& index, const std::vector<Axis>& axes, std::span<const Reach> values);

/// A reach that holds both.
Reach hull(const Reach& a, const Reach& b);

}  // namespace lw::rules
