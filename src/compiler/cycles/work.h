#pragma once

#include "compiler/target/target.h"

namespace lw::cycles {

/// The instructions of a stretch of straight-line code whose operands are in the first-level cache.
struct Work {
  double arithmetic = 0;
  double loads = 0;
  double stores = 0;
  // Each of these takes a vector, and many times as long as other arithmetic.
  double divisions = 0;
  double exponentials = 0;
  /// Each takes one element.
  double calls = 0;

  /// Adds `times` that of `other`.
  Work& add(const Work& other, double times = 1);
  [[nodiscard]] double instructions() const;
};

/// The time of whichever unit of the core has the most to do.
double cycles_for(const Work& work, const Target& target);

/// The cycles from one multiply-add's start to that of the next on the same sum.
inline double sum_latency(const Target& target) { return target.fma_in_flight / target.costs.issue_width; }

/// What a kernel is charged in each run for having so much code. Fetching it is a part of that. The rest is
/// the user's wait for the compiler, spread over some thousands of runs.
inline double cycles_for_code(double instructions) {
  constexpr double kCyclesPerInstruction = 8;
  return kCyclesPerInstruction * instructions;
}

}  // namespace lw::cycles
