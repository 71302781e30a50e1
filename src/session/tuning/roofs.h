#pragma once

#include "compiler/ir/computation.h"
#include "compiler/target/target.h"

namespace lw::tuning {

/// The most that a machine computes, and reads from memory.
struct Roofs {
  double gflops = 0;
  double gigabytes_per_second = 0;
  /// The size of the array that was read to find the bandwidth.
  std::int64_t bytes_read = 0;
};

/// The least that a call can take under any schedule, as far as its products of floats and its cold weights
/// tell.
double seconds_at_roof(const Task& task, bool has_cold_weights, const Roofs& roofs);

/// Compiles two small kernels, and runs each on all the target's threads for a fraction of a second.
Roofs measure_roofs(const Target& target);

}  // namespace lw::tuning
