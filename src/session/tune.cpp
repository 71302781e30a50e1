#include "loopwright/tune.h"

#include <algorithm>

#include "base/error.h"
#include "measure/local_measurer.h"
#include "search/tuner.h"
#include "session/bench.h"
#include "session/binding.h"
#include "session/tuned_model.h"
#include "session/worker.h"

namespace lw {
namespace {

using loopwright::TuneOptions;
using loopwright::TuneProgress;
using loopwright::TuneResult;

/// Of the limit: what the final comparison may take, and what the search gets however slow the rest is.
constexpr double kComparisonShare = 0.04;
constexpr double kLeastSearchShare = 0.25;
constexpr double kMaxComparisonSeconds = 3;

/// Unwinds whatever is in hand when the caller asks to stop.
struct StopRequest : std::exception {};

/// Reports progress on the clock of the whole call.
class Reporter {
 public:
  explicit Reporter(const TuneOptions& options) : options_(&options) {}

  [[nodiscard]] double seconds() const { return watch_.seconds(); }

  /// Returns whether to go on.
  bool report(int64_t trials, double latency_ms) {
    progress_ = {.seconds = seconds(), .trials = trials, .latency_ms = latency_ms};
    if (options_->seconds) progress_.seconds_left = std::max(0.0, *options_->seconds - progress_.seconds);
    return !options_->progress || options_->progress(progress_);
  }

  /// For the phases around the search. Throws StopRequest.
  void pulse() {
    constexpr double kInterval = 0.05;
    if (seconds() - progress_.seconds < kInterval) return;
    if (!report(progress_.trials, progress_.latency_ms)) throw StopRequest();
  }

 private:
  const TuneOptions* options_;
  Stopwatch watch_;
  TuneProgress progress_;
};

std::vector<std::unique_ptr<Model>> open_models(const std::vector<std::filesystem::path>& files,
                                                const Options& options) {
  if (files.empty()) fail("there is no model to tune");
  std::vector<std::unique_ptr<Model>> models;
  std::vector<const Model*> all;
  models.reserve(files.size());
  all.reserve(files.size());
  for (const std::filesystem::path& file : files) {
    all.push_back(models.emplace_back(open_model(file, options.dims)).get());
  }
  check_shape_options(options, all);
  for (const Model* model : all) bind_shapes(*model, options, {});
  return models;
}

/// One call of `tune`.
class Tuning {
 public:
  Tuning(const std::vector<std::filesystem::path>& files, const Options& options, TuneOptions limits)
      : options_(&options),
        limits_(with_checked_limits(std::move(limits))),
        compiler_(find_target(options.target, options.threads)),
        sources_(open_models(files, options)),
        store_(options.db, RecordStore::Access::Write) {}

  TuneResult run() {
    try {
      load();
      search();
      compare();
    } catch (const StopRequest&) {
      result_.stopped = true;
      // A sum over only some of the models would mislead.
      if (models_.size() == sources_.size()) {
        for (const TunedModel& model : models_) add(model.estimate(store_));
      }
    }
    result_.seconds = reporter_.seconds();
    return result_;
  }

 private:
  void load() {
    for (const std::unique_ptr<Model>& source : sources_) {
      models_.emplace_back(*source, *options_, compiler_, store_, [&] { reporter_.pulse(); });
    }
  }

  /// For each model.
  [[nodiscard]] double comparison_seconds() const {
    const double all = limits_.seconds.value_or(reporter_.seconds()) * kComparisonShare;
    return std::min(all, kMaxComparisonSeconds) / static_cast<double>(models_.size());
  }

  void search() {
    std::vector<TuningTask> tasks;
    double reserved = 0;
    for (const TunedModel& model : models_) {
      const bool cold_weights = model.constant_bytes() > compiler_.target().l3_bytes / 2;
      for (const WeightedTask& task : model.plan().tasks) {
        tasks.push_back({task.task, static_cast<double>(task.weight), cold_weights});
      }
      reserved += model.expected_seconds_to_compare(comparison_seconds());
    }

    TuneOptions limits = limits_;
    if (limits.seconds) {
      limits.seconds =
          std::max(*limits.seconds - reporter_.seconds() - reserved, *limits.seconds * kLeastSearchShare);
    }
    limits.progress = [&](const TuneProgress& progress) {
      return reporter_.report(progress.trials, progress.latency_ms);
    };
    LocalMeasurer measurer(worker_program());
    const Stopwatch watch;
    TuningSummary summary = tune_tasks(tasks, compiler_.target(), measurer, store_, limits);
    result_.trials = summary.trials;
    result_.failed_trials = summary.failed_trials;
    result_.warnings = std::move(summary.unmeasurable);
    if (summary.stopped) throw StopRequest();
    if (summary.trials == 0 && limits.seconds && watch.seconds() >= *limits.seconds) {
      result_.warnings.emplace_back(
          "the time went on compiling before any trial could finish: allow more time");
    }
  }

  void compare() {
    std::vector<Latencies> measured;
    measured.reserve(models_.size());
    for (const TunedModel& model : models_) {
      measured.push_back(model.compare(store_, comparison_seconds(), [&] { reporter_.pulse(); }));
    }
    for (const Latencies& latencies : measured) add(latencies);
  }

  void add(const Latencies& latencies) {
    result_.latency_ms_before += latencies.before_ms;
    result_.latency_ms_after += latencies.after_ms;
  }

  const Options* options_;
  TuneOptions limits_;
  Reporter reporter_{limits_};
  Compiler compiler_;
  std::vector<std::unique_ptr<Model>> sources_;
  RecordStore store_;
  std::vector<TunedModel> models_;
  TuneResult result_;
};

}  // namespace
}  // namespace lw

loopwright::TuneResult loopwright::tune(const std::vector<std::filesystem::path>& models,
                                        const Options& options, const TuneOptions& tuning) {
  return lw::Tuning(models, options, tuning).run();
}
