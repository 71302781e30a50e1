#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "loopwright/rule.h"
#include "loopwright/session.h"

namespace loopwright {

struct TuneProgress {
  double seconds = 0;
  /// Nothing if only the number of trials is limited.
  std::optional<double> seconds_left;
  std::int64_t trials = 0;
  /// The models' latency with the best schedules so far, estimated from their kernels' times.
  double latency_ms = 0;
};

/// What tuning improves, and so how it shares its time between models.
enum class Objective : std::uint8_t {
  /// The sum of their latencies.
  Latency,
  /// The geometric mean of their speed-ups, to which a small model matters as much as a large one.
  Speedup,
};

/// A cost to minimise, of the models' latencies in their order. It is called on the calling thread, and
/// differentiated numerically.
using ObjectiveFunction = std::function<double(const std::vector<double>& latencies_ms)>;

/// Tuning ends at whichever limit comes first; with neither, after a minute.
struct TuneOptions {
  std::optional<double> seconds;
  std::optional<std::int64_t> trials;
  std::uint64_t seed = 0;
  /// Called several times a second, on the calling thread. Return false to stop; finished trials are kept.
  std::function<bool(const TuneProgress&)> progress;
  /// They add sketches to the built-in ones. A kernel that has a template is not offered to them.
  std::vector<DerivationRule> rules;
  std::variant<Objective, ObjectiveFunction> objective = Objective::Latency;
  /// Empty, or for each model the latency at which it is fast enough and gets no more time.
  std::vector<double> required_ms;
  /// A task gets no more time after so many trials without a gain, those of earlier runs included.
  std::optional<std::int64_t> patience;
  /// A file from `dataset::train`, which ranks the candidates. Empty means the model that ships with
  /// Loopwright, and "none" one that is learnt from nothing.
  std::filesystem::path cost_model;
  /// Real inputs of the model, on which `Options::tolerance` is measured.
  std::vector<NamedArrays> samples;
};

struct TuneResult {
  std::int64_t trials = 0;
  /// Trials that crashed, hung or computed a wrong answer.
  std::int64_t failed_trials = 0;
  double seconds = 0;
  /// Summed over the models' kernels, in whole runs: with the database as it was, and as it is now, in turns.
  /// After a stop, the second is estimated from the records, and a model not yet compiled counts as 0.
  double latency_ms_before = 0;
  double latency_ms_after = 0;
  /// Whether `progress` asked to stop.
  bool stopped = false;
  /// A line for each task that was left as it was, cap that is broken, rule that fitted nothing, and the
  /// like.
  std::vector<std::string> warnings;
  /// For each kernel that has a template: its best point so far, as schedule text.
  std::vector<TaskListing> winners;
  /// One for each of `TuneOptions::rules`, once the search has begun.
  std::vector<RuleResult> rules;
  /// With a tolerance: each layer's format.
  std::optional<TunedPrecision> precision;
  /// Why the search ended by itself before its limits; empty if it did not.
  std::string early_end;
};

/// Searches for faster schedules, resuming from `options.db` and recording every trial there.
LOOPWRIGHT_API TuneResult tune(const std::vector<std::filesystem::path>& models, const Options& options = {},
                               const TuneOptions& tuning = {});

/// The same for a kernel. If it has a template, that is the space searched.
LOOPWRIGHT_API TuneResult tune_kernel(const KernelText& kernel, const Options& options = {},
                                      const TuneOptions& tuning = {});

}  // namespace loopwright
