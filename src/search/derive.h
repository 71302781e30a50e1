#pragma once

#include <vector>

#include "ir/computation.h"
#include "schedule/sketch.h"
#include "target/target.h"

namespace lw {

struct DerivedSketch {
  Sketch sketch;
  /// The point of the sketch's space that the analytic model likes best, and that model's cycles for it.
  autotune::Point suggested;
  double estimated_cycles = 0;
};

/// Applies the derivation rules. There is at least one sketch, the most promising comes first, and every
/// point of every sketch is a legal schedule.
std::vector<DerivedSketch> derive_sketches(const Computation& computation, const Target& target);

/// What runs when nothing is tuned: the suggested point of the first sketch.
Schedule default_schedule(const Computation& computation, const Target& target);

}  // namespace lw
