#include "loopwright/tune.h"

#include <algorithm>
#include <iterator>

#include "frontend/onnx/flow.h"
#include "loopwright/internal/interrupt.h"
#include "session/model/binding.h"
#include "session/model/stored_decisions.h"
#include "session/tuning/cost_model_file.h"
#include "session/tuning/graph_search.h"
#include "session/tuning/precision_search.h"
#include "session/tuning/roofs.h"
#include "session/tuning/samples.h"
#include "session/tuning/timing_worker.h"
#include "session/tuning/tuned_model.h"
#include "session/tuning/tuning_tasks.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "support/base/stopwatch.h"
#include "support/base/worker_program.h"
#include "tuner/measure/local_measurer.h"
#include "tuner/search/objective.h"
#include "tuner/search/tuner.h"

namespace lw::tuning {
namespace {

using loopwright::TuneOptions;
using loopwright::TuneProgress;
using loopwright::TuneResult;
using loopwright::internal::InterruptScope;

/// Of the limit: what each of the two final comparisons may take, and what the search gets however slow the
/// rest is.
constexpr double kComparisonShare = 0.03;
constexpr double kLeastSearchShare = 0.25;
constexpr double kMaxComparisonSeconds = 4;
constexpr double kSecondsOfLongRun = 15;
/// Of the limit: after this, no further pass of the graph is tried.
constexpr double kGraphShare = 0.15;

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

std::optional<double> checked_tolerance(const Options& options, const TuneOptions& limits, size_t models) {
  model::check_tolerance(options);
  if (options.tolerance && limits.samples.empty())
    fail(
        "a tolerance needs samples of real inputs, since random ones say nothing of accuracy: give --samples "
        "DIR (in Python and C++, samples)");
  if (!options.tolerance && !limits.samples.empty())
    fail("samples are for measuring an error, so give a tolerance too");
  if (options.tolerance && models != 1)
    fail("samples are inputs of one model, so tune one at a time with a tolerance");
  return options.tolerance;
}

/// One call of `tune`.
class Tuning {
 public:
  Tuning(std::vector<model::ModelSource> sources, const Options& options, TuneOptions limits)
      : sources_(std::move(sources)),
        options_(options),
        tolerance_(checked_tolerance(options, limits, sources_.size())),
        limits_(search::with_checked_limits(std::move(limits))),
        compiler_(engine::target_of(options)),
        opened_(open_sources()),
        cost_model_(open_cost_model(limits_.cost_model, compiler_.target(), limits_.seed)),
        store_(options.db, records::RecordStore::Access::Write) {}

  TuneResult run() {
    search::check_objective(limits_, sources_.size());
    try {
      choose_precision();
      for (std::unique_ptr<model::Model>& model : opened_) choose_graph(model);
      load();
      search();
      check();
    } catch (const StopRequest&) {
      result_.stopped = true;
      // A sum over only some of the models would mislead.
      if (models_.size() == sources_.size()) {
        for (const TunedModel& model : models_) add(model.estimate(store_));
      }
      if (result_.latency_ms_after != result_.latency_ms_before) {
        result_.warnings.emplace_back(
            "the new schedules are kept, but tuning was stopped before it could check them in the whole "
            "network");
      }
    }
    for (const TunedModel& model : models_) {
      if (model.source().has_template())
        result_.winners.push_back(winner_of(model.source(), store_, compiler_.target()));
    }
    if (result_.precision) result_.latency_ms_before *= result_.precision->speedup;
    result_.seconds = reporter_.seconds();
    return result_;
  }

 private:
  Models open_sources() {
    // What an earlier run has chosen within a tolerance is chosen anew.
    options_.tolerance.reset();
    Models opened;
    for (const model::ModelSource& source : sources_) opened.push_back(source.open(options_));
    if (!tolerance_) return with_checked_shapes(std::move(opened), options_);
    samples_ = fitted_samples(*opened.front(), std::exchange(limits_.samples, {}));
    if (!model::settles_plan(*opened.front(), options_)) {
      for (const auto& [name, array] : samples_.front()) options_.shapes.emplace(name, array.shape());
    }
    return with_checked_shapes(std::move(opened), options_);
  }

  void choose_precision() {
    if (!tolerance_) return;
    const model::Model& exact = *opened_.front();
    if (exact.onnx() == nullptr || exact.flow() != nullptr || compiler_.target().gpu) {
      result_.warnings.emplace_back(
          "the model stays in f32: a tolerance is for an ONNX model on a CPU" +
          (exact.flow() != nullptr
               ? ", which is not cut into several graphs as this one is at " + exact.flow()->cause
               : ""));
      return;
    }
    const InterruptScope pulses([&] { reporter_.pulse(); });
    Options options = options_;
    options.tolerance = tolerance_;
    const loopwright::TunedPrecision& chosen =
        result_.precision.emplace(search_precision(exact, options, std::move(samples_), result_.warnings));
    interruptibly([&] { model::store_precision(store_, *exact.onnx(), options, chosen); });
    opened_.front() = exact.with_decisions({.formats = model::formats_of(chosen)});
  }

  /// Each pass is tried once for a model and its shapes, over as many runs as that takes.
  void choose_graph(std::unique_ptr<model::Model>& model) {
    const Target& target = compiler_.target();
    if (!is_long() || model->onnx() == nullptr || model->flow() != nullptr || !options_.ranges.empty() ||
        target.max_scratch_bytes || target.max_code_bytes)
      return;
    const InterruptScope pulses([&] { reporter_.pulse(); });
    const model::StoredExceptions stored(*model->onnx(), options_);
    const std::vector<Shape> shapes = model::bind_shapes(*model, options_, {});
    graph::Decisions decisions = model->decisions();
    decisions.exceptions = stored.find(shapes, decisions.formats).value_or(graph::Exceptions());
    if (decisions.exceptions.size() < graph::kOptionalPasses.size()) {
      const double seconds = kGraphShare * limits_.seconds.value_or(0) / static_cast<double>(opened_.size());
      decisions.exceptions = search_graph(*model, options_, compiler_, store_, decisions.exceptions, seconds);
      stored.add(store_, shapes, decisions.formats, decisions.exceptions);
    }
    model = model->with_decisions(std::move(decisions));
  }

  /// Whether it is worth looking at whole models before their kernels. A number of trials asks for just
  /// those.
  [[nodiscard]] bool is_long() const {
    return limits_.seconds.value_or(0) >= kSecondsOfLongRun && !limits_.trials && !compiler_.target().gpu;
  }

  void load() {
    const InterruptScope pulses([&] { reporter_.pulse(); });
    if (compiler_.target().gpu) timing_worker_.emplace();
    for (size_t index = 0; index < opened_.size(); ++index) {
      const model::Model& model = *opened_[index];
      const auto make_timer = [&](const model::ModelPlan& plan, engine::Choices first) {
        return timing_worker_ ? timing_worker_->make_timer(sources_[index], options_, std::move(first))
                              : make_local_timer(model, options_, compiler_, plan, std::move(first));
      };
      models_.emplace_back(optimised_plan(model, options_), compiler_.target(), store_, make_timer);
    }
  }

  /// For each model, in a call that takes `seconds`.
  [[nodiscard]] double comparison_seconds(double seconds) const {
    const double all = seconds * kComparisonShare;
    return std::min(all, kMaxComparisonSeconds) / static_cast<double>(models_.size());
  }

  /// A template and a user's rule are requests to try things, whatever they could gain.
  void add_roofs(std::vector<search::TuningTask>& tasks) {
    if (!is_long() || !limits_.rules.empty()) return;
    const InterruptScope pulses([&] { reporter_.pulse(); });
    const Roofs roofs = model::compiling(options_.target, [&] { return measure_roofs(compiler_.target()); });
    for (search::TuningTask& task : tasks) {
      if (!task.sketch) task.seconds_at_roof = seconds_at_roof(task.task, task.cold_weights, roofs);
    }
  }

  void search() {
    std::vector<search::TuningTask> tasks;
    double reserved = 0;
    for (size_t network = 0; network < models_.size(); ++network) {
      const TunedModel& model = models_[network];
      std::vector<search::TuningTask> own =
          tuning_tasks(model.source(), compiler_.target(), network, result_.warnings);
      for (size_t index = 0; index < own.size() && model.latest() != nullptr; ++index)
        own[index].is_over_cap = engine::is_over_cap(*model.latest(), index, compiler_.target());
      std::ranges::move(own, std::back_inserter(tasks));
      reserved += model.expected_seconds_to_check(comparison_seconds(limits_.seconds.value_or(0)));
    }
    if (tasks.empty()) return;
    add_roofs(tasks);

    TuneOptions limits = limits_;
    if (limits.seconds) {
      limits.seconds =
          std::max(*limits.seconds - reporter_.seconds() - reserved, *limits.seconds * kLeastSearchShare);
    }
    limits.progress = [&](const TuneProgress& progress) {
      return reporter_.report(progress.trials, progress.latency_ms);
    };
    if (timing_worker_) timing_worker_->release_device();
    measure::LocalMeasurer measurer(worker_program());
    const Stopwatch watch;
    const search::TuningSummary summary = search::tune_tasks(
        tasks, compiler_.target(), measurer, store_, limits, models_.size(), {}, std::move(cost_model_));
    add_summary(summary, result_);
    if (summary.stopped) throw StopRequest();
    if (summary.trials == 0 && limits.seconds && watch.seconds() >= *limits.seconds) {
      result_.warnings.emplace_back(
          "the time went on compiling before any trial could finish: allow more time");
    } else if (summary.trials == 0 && limits.trials != 0 &&
               (limits.patience || !limits.required_ms.empty())) {
      result_.warnings.emplace_back(
          "nothing was tried: every model meets its required latency, or its tasks are out of patience");
    }
  }

  void check() {
    const InterruptScope pulses([&] { reporter_.pulse(); });
    const double seconds = comparison_seconds(reporter_.seconds());
    const auto compare = [&] {
      Comparison comparison;
      for (TunedModel& model : models_) model.compare(store_, seconds, comparison);
      return comparison;
    };
    const auto withdraw = [&](const std::string& task) {
      for (const TunedModel& model : models_) model.withdraw(task, store_);
    };
    add(keep_what_helps(compare, withdraw));
    for (const TunedModel& model : models_) {
      if (model.latest() == nullptr) continue;
      std::ranges::move(engine::broken_caps(*model.latest(), compiler_.target()),
                        std::back_inserter(result_.warnings));
    }
  }

  void add(const Latencies& latencies) {
    result_.latency_ms_before += latencies.before_ms;
    result_.latency_ms_after += latencies.after_ms;
  }

  std::vector<model::ModelSource> sources_;
  Options options_;
  std::optional<double> tolerance_;
  std::vector<NamedArrays> samples_;
  TuneOptions limits_;
  Reporter reporter_{limits_};
  engine::Compiler compiler_;
  Models opened_;
  std::unique_ptr<cost::CostModel> cost_model_;
  records::RecordStore store_;
  /// Only for a GPU.
  std::optional<TimingWorker> timing_worker_;
  std::vector<TunedModel> models_;
  TuneResult result_;
};

TuneResult tune_sources(const std::vector<model::ModelSource>& sources, const Options& options,
                        const TuneOptions& limits) {
  return with_enough_stack([&] { return Tuning(sources, options, limits).run(); });
}

}  // namespace
}  // namespace lw::tuning

loopwright::TuneResult loopwright::tune(const std::vector<std::filesystem::path>& models,
                                        const Options& options, const TuneOptions& tuning) {
  std::vector<lw::model::ModelSource> sources;
  sources.reserve(models.size());
  for (const std::filesystem::path& file : models) sources.push_back({.file = file});
  return lw::tuning::tune_sources(sources, options, tuning);
}

loopwright::TuneResult loopwright::tune_kernel(const KernelText& kernel, const Options& options,
                                               const TuneOptions& tuning) {
  return lw::tuning::tune_sources({{.kernel = kernel}}, options, tuning);
}
