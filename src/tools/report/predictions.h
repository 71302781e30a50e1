#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/computation.h"
#include "records/record.h"
#include "report/findings.h"
#include "session/thread_pool.h"
#include "target/target.h"

namespace lw::report {

struct TimedSchedule {
  const Computation* variant;
  std::string schedule;
  double gain = 0;
};

using TaskTrials = std::vector<TimedSchedule>;

/// A bounded, seeded sample of the timed trials, in random order. It points into `task`.
TaskTrials sample_trials(const Task& task, std::span<const Record> records);

/// Replays a bounded share of each task's trials, and predicts each by a model trained on others.
/// `PredictedTrial::kernel` is a position in `tasks`.
std::optional<Predictions> predict_out_of_fold(std::span<const TaskTrials> tasks, const Target& target,
                                               bool cold_weights, const ThreadPool& pool);

}  // namespace lw::report
