#pragma once

#include <span>
#include <vector>

#include "tools/report/findings.h"
#include "tuner/records/record.h"

namespace lw::report {

/// What one record did to its task.
struct Trial {
  /// Seconds since 1970.
  double ended_at = 0;
  /// One run of the candidate and one of the incumbent.
  double pair_seconds = 0;
  /// Of the task's best schedule from then on.
  double best_gain = 1;
  /// Such a record moves the curve, but does not count as a trial.
  bool is_withdrawal = false;
};

struct TaskHistory {
  /// Of all the task's calls, with its default schedule.
  double default_ms = 0;
  std::vector<Trial> trials;
};

/// Goes through the records of one key and baseline in the order of time, and applies the store's rule for
/// the best.
std::vector<Trial> trials_of(std::span<const records::Record> records);

/// See `Findings::curve`. The time between two runs of the tuner does not count.
std::vector<CurvePoint> tuning_curve(std::span<const TaskHistory> tasks);

}  // namespace lw::report
