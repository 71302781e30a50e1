#pragma once

#include "tools/dataset/splits.h"
#include "tuner/cost/features.h"

namespace lw::dataset {

/// A survey as models see it: the programs that ran, and that this version can still replay.
struct Examples {
  const Survey* survey;
  std::vector<const TimedProgram*> programs;
  std::vector<cost::Features> features;
  /// Each one's throughput, as a share of the best.
  std::vector<float> shares;
  /// How many ran, but no longer replay.
  int64_t outdated = 0;
};

/// For that share of the split's surveys, without any that has fewer than two programs to compare.
std::vector<Examples> examples_of(const Dataset& dataset, Split split, double share = 1);

}  // namespace lw::dataset
