#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/computation.h"
#include "compiler/schedule/sketch.h"
#include "compiler/target/target.h"
#include "loopwright/tune.h"
#include "tuner/cost/model.h"
#include "tuner/measure/measurer.h"
#include "tuner/records/store.h"
#include "tuner/search/method.h"

namespace lw::search {

struct TuningTask {
  /// With canonical names, or with those that `sketch` uses.
  Task task;
  /// How many times one run calls it.
  double weight = 1;
  /// See Problem::cold_weights. Set it if the network's constants exceed half of the last-level cache.
  bool cold_weights = false;
  /// A user's template, to search in place of the derived sketches.
  std::optional<Sketch> sketch;
  /// The position of its network among those of the objective.
  std::size_t network = 0;
  /// Whether the schedule that it has now breaks a cap of the target.
  bool is_over_cap = false;
  /// See Problem::produced_inputs.
  bool produced_inputs = false;
  /// The least that a call can take on this machine. With one, tuning may end when little is left to gain.
  std::optional<double> seconds_at_roof;
};

struct TuningSummary {
  std::int64_t trials = 0;
  std::int64_t failed_trials = 0;
  double seconds = 0;
  /// Whether `progress` asked to stop.
  bool stopped = false;
  /// Why it ended before its limits, if it did so by itself.
  std::string early_end;
  /// For each task that had to be left untuned, the reason.
  std::vector<std::string> unmeasurable;
  std::vector<loopwright::RuleResult> rules;
  /// The sum of the kernels' times, each measured alone; 0 if not all were.
  double latency_ms_before = 0;
  double latency_ms_after = 0;
};

/// Refuses a limit that is negative or not finite, and sets the default one if there is none.
loopwright::TuneOptions with_checked_limits(loopwright::TuneOptions options);

/// Searches until a limit of `options` is reached or no task is worth a trial, and commits each trial as
/// it finishes. Equal tasks are tuned as one. Throws Error if there are tasks but none can be measured.
/// Without a `model`, one is learnt from nothing.
TuningSummary tune_tasks(const std::vector<TuningTask>& tasks, const Target& target,
                         measure::Measurer& measurer, records::RecordStore& store,
                         const loopwright::TuneOptions& options, std::size_t networks = 1,
                         const SearchMethod& method = {}, std::unique_ptr<cost::CostModel> model = nullptr);

}  // namespace lw::search
