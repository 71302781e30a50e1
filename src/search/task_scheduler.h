#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace lw {

/// How the tuning of a task has gone so far.
struct TaskStanding {
  /// The task's part of the models' latency: its weight times its best time.
  double latency_seconds = 0;
  /// Spent on it in this run.
  double tuning_seconds = 0;
  /// In this run and earlier ones.
  std::int64_t trials_since_gain = 0;
  /// Exhausted, or not measurable.
  bool finished = false;
};

/// The task that gets the next round of trials; nothing if all are finished. Tuning time is shared in
/// proportion to latency, and a task's share fades while it does not improve.
std::optional<std::size_t> next_task(std::span<const TaskStanding> tasks);

}  // namespace lw
