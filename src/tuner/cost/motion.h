#pragma once

#include <span>
#include <vector>

#include "compiler/ir/computation.h"
#include "compiler/schedule/loop_tree.h"

namespace lw::cost {

/// How an index moves as the loops around a statement run. It is exact for sums and an estimate for the
/// rest, and is worked out in plain numbers, which is many times quicker than simplifying expressions.
struct Motion {
  struct Along {
    bool moves = false;
    /// The usual change from one iteration to the next.
    double step = 0;
    /// The greatest value less the least, while this loop and those inside it run.
    double reach = 0;
  };

  /// Its value where every loop starts.
  double origin = 0;
  /// For each loop, outermost first.
  std::vector<Along> loops;

  /// How many values lie in its range while the loops from `depth` on run.
  [[nodiscard]] double width(size_t depth) const { return depth < loops.size() ? loops[depth].reach + 1 : 1; }
  /// `divisor` is positive.
  [[nodiscard]] Motion quotient(double divisor) const;
  [[nodiscard]] Motion remainder(double divisor) const;
};

/// The variables that an index may name. Any other stands still.
struct MotionScope {
  std::span<const Loop* const> loops;
  std::span<const Axis> axes;
  /// For each axis.
  std::span<const Motion> bindings;

  [[nodiscard]] Motion motion_of(const Expr& index) const;
};

}  // namespace lw::cost
