#pragma once

#include "ir/computation.h"
#include "lower/program.h"
#include "schedule/step.h"
#include "target/target.h"

namespace lw {

struct LowerOptions {
  /// Checks the offset of every access at run time, local buffers included. For tests: it is slow.
  bool check_bounds = false;
};

/// Replays the schedule, refusing an illegal one with Error, and makes buffers, vectors and tiles explicit.
Program lower(const Computation& computation, const Schedule& schedule, const Target& target,
              const LowerOptions& options = {});

}  // namespace lw
