#pragma once

#include <map>
#include <vector>

#include "loopwright/autotune/history.h"
#include "tools/autotune/tuner/log_file.h"

namespace loopwright::autotune {

/// What a log knows of a space.
struct EarlierRuns {
  /// No configuration occurs twice, and all costs have the same length.
  std::vector<Evaluation> evaluations;
  /// How often the process ended while it measured a point that still has no evaluation. A time-out
  /// that is to be tried again counts as once.
  std::map<Point, int> deaths;
};

/// Reads a log, and leaves it ready for more lines. One that it refuses is left as it was.
/// Nothing but failures points to a fault in the set-up, so those are withdrawn.
EarlierRuns resume(LogFile& file, const Space& space, const std::string& cost_meaning);

}  // namespace loopwright::autotune
