#pragma once

#include <span>

#include "loopwright/dataset.h"
#include "tools/dataset/dataset.h"
#include "tuner/cost/metrics.h"

namespace lw::dataset {

/// What was predicted and measured for one task's programs.
struct RankedTask {
  /// Measured as shares of the best; their `task` is 0.
  std::vector<cost::Prediction> predictions;
  double best_seconds = 0;
  double default_seconds = 0;
  /// By network.
  std::map<std::string, int64_t> calls;
};

loopwright::dataset::Scores scores_of(std::span<const RankedTask> tasks);

}  // namespace lw::dataset
