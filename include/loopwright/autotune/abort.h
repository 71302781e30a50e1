#pragma once

#include <cstdint>
#include <functional>

#include "loopwright/autotune/history.h"

namespace loopwright::autotune {

/// Says when tuning ends. It is asked before each evaluation.
struct AbortCondition {
  /// Empty means never.
  std::function<bool(const History&)> met;
  /// From 0 to 1. Empty if there is no telling.
  std::function<double(const History&)> progress;
};

LOOPWRIGHT_API AbortCondition operator&&(AbortCondition a, AbortCondition b);
LOOPWRIGHT_API AbortCondition operator||(AbortCondition a, AbortCondition b);

namespace until {

LOOPWRIGHT_API AbortCondition duration(Seconds limit);
LOOPWRIGHT_API AbortCondition evaluations(std::uint64_t count);
LOOPWRIGHT_API AbortCondition valid_evaluations(std::uint64_t count);
/// Of the space's size.
LOOPWRIGHT_API AbortCondition fraction(double share);
LOOPWRIGHT_API AbortCondition valid_fraction(double share);
/// The best cost is this or lower, in as many objectives as it gives.
LOOPWRIGHT_API AbortCondition cost(Cost wanted);

// The last window has lowered the first objective by less than `factor`.
LOOPWRIGHT_API AbortCondition speedup_over_time(double factor, Seconds window);
LOOPWRIGHT_API AbortCondition speedup_over_evaluations(double factor, std::uint64_t window);
LOOPWRIGHT_API AbortCondition speedup_over_valid_evaluations(double factor, std::uint64_t window);

}  // namespace until
}  // namespace loopwright::autotune
