#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "loopwright/tune.h"

namespace lw::search {

constexpr std::int64_t kTrialsPerRound = 8;

/// How the tuning of a task has gone so far.
struct TaskStanding {
  struct Round {
    double tuning_seconds = 0;
    /// By how much it shortened a call.
    double saved_seconds = 0;
  };

  /// For each network, how many times one run calls the task.
  std::vector<double> calls;
  /// Of one call with the best schedule.
  double seconds = 0;
  /// As in TuningTask.
  std::optional<double> seconds_at_roof;
  /// Tasks of one family with about as much work should reach about the same speed.
  std::string family;
  double work = 0;

  /// These two count earlier runs as well.
  std::int64_t trials = 0;
  std::int64_t trials_since_gain = 0;
  /// In this run.
  std::vector<Round> rounds;
  /// Exhausted, or not measurable.
  bool finished = false;
  /// Whether it has no schedule within the caps yet. No objective excuses it from finding one.
  bool is_over_cap = false;
};

/// For each network. There is at least one task.
std::vector<double> latencies_ms(std::span<const TaskStanding> tasks);

/// The task in which a second of tuning should lower the objective most, once each has had a round.
/// Nothing if all are finished, out of patience, or of no more use to the objective.
std::optional<std::size_t> next_task(std::span<const TaskStanding> tasks,
                                     const loopwright::TuneOptions& options);

/// Whether the tasks that could still gain are all so near their roofs that no network can gain much.
bool is_little_left(std::span<const TaskStanding> tasks, const loopwright::TuneOptions& options);

/// The unfinished task that has had fewest rounds.
std::optional<std::size_t> next_task_in_turn(std::span<const TaskStanding> tasks);

}  // namespace lw::search
