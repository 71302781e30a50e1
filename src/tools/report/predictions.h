#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/computation.h"
#include "compiler/target/target.h"
#include "session/engine/thread_pool.h"
#include "tools/report/findings.h"
#include "tuner/records/record.h"

namespace lw::report {

struct TimedSchedule {
  const Computation* variant;
  std::string schedule;
  double gain = 0;
};

using TaskTrials = std::vector<TimedSchedule>;

/// A bounded, seeded sample of the timed trials, in random order. It points into `task`.
TaskTrials sample_trials(const Task& task, std::span<const records::Record> records);

/// Replays a bounded share of each task's trials, and predicts each by a model trained on others.
/// `PredictedTrial::kernel` is a position in `tasks`.
std::optional<Predictions> predict_out_of_fold(std::span<const TaskTrials> tasks, const Target& target,
                                               bool cold_weights, const engine::ThreadPool& pool);

}  // namespace lw::report
