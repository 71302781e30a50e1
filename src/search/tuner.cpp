#include "search/tuner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <random>

#include "base/error.h"
#include "search/stored.h"
#include "search/task_scheduler.h"
#include "search/task_search.h"
#include "search/user_rules.h"

namespace lw {
namespace {

using Clock = std::chrono::steady_clock;
using loopwright::TuneOptions;

constexpr double kDefaultSeconds = 60;
/// Few, so that descent moves on soon after a gain.
constexpr std::int64_t kTrialsPerRound = 4;
constexpr std::chrono::milliseconds kProgressInterval(100);

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct TaskState {
  TaskSearch search;
  std::string key;
  Problem problem;
  double weight = 0;
  /// Of one call with the default schedule. Gains are paired, so they track the time better than new
  /// measurements on a noisy machine would.
  double default_seconds = 0;
  double tuning_seconds = 0;
  bool finished = false;

  [[nodiscard]] TaskStanding standing() const {
    return {weight * default_seconds / search.gain(), tuning_seconds, search.trials_since_gain(), finished};
  }
};

class Tuner {
 public:
  Tuner(Measurer& measurer, const TuneOptions& options)
      : measurer_(&measurer), options_(with_checked_limits(options)) {}
  Tuner(const Tuner&) = delete;
  Tuner& operator=(const Tuner&) = delete;
  ~Tuner() { measurer_->cancel(); }

  void add(const TuningTask& task, const Target& target, RecordStore& store) {
    std::string key = record_key(task.task, target, task.sketch).task;
    auto same = std::ranges::find(tasks_, key, &TaskState::key);
    if (same == tasks_.end()) {
      TaskSearch search(task.task, task.sketch, target, store, seeds_(), rules_.rules());
      for (size_t sketch = 0; sketch < search.space().sketches(); ++sketch) {
        rules_.count_sketch(search.space().rules_of(sketch));
      }
      Problem problem{.variants = search.variant_texts(),
                      .isa = target.isa,
                      .threads = target.threads,
                      .max_scratch_bytes = target.max_scratch_bytes,
                      .max_code_bytes = target.max_code_bytes};
      same = tasks_.insert(same, {std::move(search), std::move(key), std::move(problem)});
    }
    same->weight += task.weight;
    same->problem.cold_weights = same->problem.cold_weights || task.cold_weights;
  }

  TuningSummary run() {
    for (TaskState& task : tasks_) {
      if (may_go_on()) time_incumbent(task);
    }
    while (may_go_on()) {
      const std::optional<size_t> next = next_task(standings());
      if (!next) break;
      const Clock::time_point round_start = Clock::now();
      run_round(tasks_[*next]);
      tasks_[*next].tuning_seconds += seconds_since(round_start);
    }
    if (!tasks_.empty() && summary_.trials == 0 && summary_.unmeasurable.size() == tasks_.size()) {
      fail("no task can be measured: {}", summary_.unmeasurable.front());
    }
    summary_.seconds = seconds_since(start_);
    summary_.rules = rules_.results();
    return summary_;
  }

 private:
  void time_incumbent(TaskState& task) {
    measurer_->submit({task.problem, task.search.incumbent(), {task.search.incumbent()}});
    const std::optional<Measurement> measurement = await();
    if (!measurement) return;
    if (!measurement->timed()) give_up(task, *measurement);
    task.default_seconds = measurement->seconds * task.search.gain();
    ++timed_tasks_;
    report_progress();
  }

  void run_round(TaskState& task) {
    task.search.catch_up();
    const std::vector<Proposal> proposals = task.search.propose(std::min(kTrialsPerRound, trials_left()));
    task.finished = proposals.empty();
    Batch batch{task.problem, task.search.incumbent()};
    for (const Proposal& proposal : proposals) batch.candidates.push_back(proposal.candidate);
    measurer_->submit(std::move(batch));

    // Follows the batch's incumbent, whatever another tuner adds to the store meanwhile.
    double incumbent_gain = task.search.gain();
    for (const Proposal& proposal : proposals) {
      const std::optional<Measurement> measurement = await();
      if (!measurement) return;
      if (measurement->verdict == Measurement::Verdict::Unmeasurable) {
        give_up(task, *measurement);
        return;
      }
      const Record record = task.search.record(proposal, *measurement, incumbent_gain);
      if (record.status == Record::Status::Accepted) incumbent_gain = record.gain;
      if (record.status == Record::Status::Failed) ++summary_.failed_trials;
      ++summary_.trials;
      rules_.count_trial(proposal.rules, record.status);
      report_progress();
    }
  }

  void give_up(TaskState& task, const Measurement& measurement) {
    measurer_->cancel();
    task.finished = true;
    summary_.unmeasurable.push_back(fmt::format("task {}: {}", task.key, measurement.failure));
  }

  /// Nothing if tuning must end first.
  std::optional<Measurement> await() {
    while (may_go_on()) {
      if (std::optional<Measurement> measurement = measurer_->next(kProgressInterval)) return measurement;
      report_progress();
    }
    return std::nullopt;
  }

  void report_progress() {
    if (!options_.progress) return;
    loopwright::TuneProgress progress{.seconds = seconds_since(start_), .trials = summary_.trials};
    if (options_.seconds) progress.seconds_left = std::max(0.0, *options_.seconds - progress.seconds);
    // A sum over only some of the tasks would mislead.
    if (timed_tasks_ == tasks_.size()) {
      for (const TaskStanding& task : standings()) progress.latency_ms += task.latency_seconds * 1e3;
    }
    if (!options_.progress(progress)) summary_.stopped = true;
  }

  [[nodiscard]] std::vector<TaskStanding> standings() const {
    std::vector<TaskStanding> standings(tasks_.size());
    std::ranges::transform(tasks_, standings.begin(), &TaskState::standing);
    return standings;
  }

  [[nodiscard]] std::int64_t trials_left() const {
    return options_.trials.value_or(std::numeric_limits<std::int64_t>::max()) - summary_.trials;
  }

  [[nodiscard]] bool may_go_on() const {
    return !summary_.stopped && trials_left() > 0 &&
           (!options_.seconds || seconds_since(start_) < *options_.seconds);
  }

  Measurer* measurer_;
  TuneOptions options_;
  UserRules rules_{options_.rules};
  std::mt19937_64 seeds_{options_.seed};
  Clock::time_point start_ = Clock::now();
  std::vector<TaskState> tasks_;
  size_t timed_tasks_ = 0;
  TuningSummary summary_;
};

}  // namespace

TuneOptions with_checked_limits(TuneOptions options) {
  if (options.seconds && (!std::isfinite(*options.seconds) || *options.seconds < 0)) {
    fail("cannot tune for {} seconds", *options.seconds);
  }
  if (options.trials && *options.trials < 0) fail("cannot tune for {} trials", *options.trials);
  if (!options.seconds && !options.trials) options.seconds = kDefaultSeconds;
  return options;
}

TuningSummary tune_tasks(const std::vector<TuningTask>& tasks, const Target& target, Measurer& measurer,
                         RecordStore& store, const TuneOptions& options) {
  Tuner tuner(measurer, options);
  for (const TuningTask& task : tasks) tuner.add(task, target, store);
  return tuner.run();
}

}  // namespace lw
