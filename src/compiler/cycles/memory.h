#pragma once

#include "compiler/target/target.h"

namespace lw::cycles {

/// The cycles that some data keeps a core waiting.
struct Traffic {
  /// From the second-level cache, or fetched ahead by the code. Arithmetic hides it.
  double hidden = 0;
  /// From further away, where a share stays exposed.
  double far = 0;

  Traffic& add(const Traffic& other, double times = 1);
};

/// For a byte that the same core has used before, with `distance` other bytes used in between.
Traffic traffic_of_reused_byte(double distance, const Target& target);

/// For a byte that one pass writes and another reads, in a tensor of this size. `stays_with_thread` says that
/// the threads divide it as they mostly do, along its slowest dimension.
double cycles_per_handed_over_byte(double tensor_bytes, bool stays_with_thread, const Target& target);

/// What one core takes to read memory that no cache holds. A network's weights are such memory.
inline double cycles_to_stream(double bytes, const Target& target) {
  return bytes / target.costs.memory_bytes;
}

/// For each byte of runs that start `pitch` bytes apart, where a contiguous byte takes `rate`.
double cycles_per_byte_in_runs(double run_bytes, double pitch, double rate, const Target& target);

/// The longer of two times hides the shorter, but not quite where they are equally long.
double side_by_side(double a, double b);

/// The cycles of a loop that does both.
double overlapped(double computing, const Traffic& traffic, const Target& target);

}  // namespace lw::cycles
