#pragma once

#include <map>
#include <vector>

#include "autotune/tuner/log_file.h"
#include "loopwright/autotune/history.h"

namespace loopwright::autotune {

/// What a log knows of a space.
struct EarlierRuns {
  /// No configuration occurs twice, and all costs have the same length.
  std::vector<Evaluation> evaluations;
  /// How often the process ended while it measured a point that still has no evaluation.
  std::map<Point, int> deaths;
};

/// Reads a log, and leaves it ready for more lines. One that it refuses is left as it was.
EarlierRuns resume(LogFile& file, const Space& space);

}  // namespace loopwright::autotune
