#include "search/tuner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <map>
#include <random>

#include "base/error.h"
#include "measure/effort.h"
#include "search/objective.h"
#include "search/stored.h"
#include "search/task_scheduler.h"
#include "search/task_search.h"
#include "search/user_rules.h"

namespace lw {
namespace {

using Clock = std::chrono::steady_clock;
using loopwright::TuneOptions;

constexpr double kDefaultSeconds = 60;
/// Of the budget, what goes before the search turns to descent alone.
constexpr double kSearchingShare = 0.88;
constexpr std::chrono::milliseconds kProgressInterval(100);

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct TaskState {
  TaskSearch search;
  std::string key;
  Problem problem;
  /// Of one call with the default schedule. Gains are paired, so they track the time better than new
  /// measurements on a noisy machine would.
  double default_seconds = 0;
  TaskStanding standing;

  void update_standing() {
    standing.seconds = default_seconds / search.gain();
    standing.trials = search.trials();
    standing.is_over_cap = standing.is_over_cap && !search.has_winner();
    standing.trials_since_gain = search.trials_since_gain();
  }
};

class Tuner {
 public:
  Tuner(const Target& target, Measurer& measurer, RecordStore& store, const TuneOptions& options,
        const SearchMethod& method)
      : measurer_(&measurer),
        options_(with_checked_limits(options)),
        context_{target, &store, &learner_, rules_.rules(), method} {}
  Tuner(const Tuner&) = delete;
  Tuner& operator=(const Tuner&) = delete;
  ~Tuner() { measurer_->cancel(); }

  /// `uses` are equal tasks.
  void add(const std::string& key, std::span<const TuningTask* const> uses, size_t networks) {
    if (summary_.stopped) return;
    const TuningTask& task = *uses.front();
    const Target& target = context_.target;
    const bool cold_weights = std::ranges::any_of(uses, &TuningTask::cold_weights);
    TaskSearch search(task.task, task.sketch, cold_weights, context_, seeds_());
    for (size_t sketch = 0; sketch < search.space().sketches(); ++sketch) {
      rules_.count_sketch(search.space().rules_of(sketch));
    }
    Problem problem{.variants = search.variant_texts(),
                    .isa = target.isa,
                    .threads = target.threads,
                    .cold_weights = cold_weights,
                    .max_scratch_bytes = target.max_scratch_bytes,
                    .max_code_bytes = target.max_code_bytes};
    TaskStanding standing{.calls = std::vector<double>(networks),
                          .family = search.family(),
                          .work = points_in(task.task.variants.front()),
                          .is_over_cap = task.is_over_cap};
    for (const TuningTask* use : uses) standing.calls.at(use->network) += use->weight;
    tasks_.push_back({.search = std::move(search),
                      .key = key,
                      .problem = std::move(problem),
                      .standing = std::move(standing)});
    if (Clock::now() - last_report_ > kProgressInterval) report_progress();
  }

  TuningSummary run() {
    for (TaskState& task : tasks_) {
      if (may_go_on()) time_incumbent(task);
    }
    while (may_go_on()) {
      const std::optional<size_t> next =
          context_.method.task_scheduler ? next_task(standings(), options_) : next_task_in_turn(standings());
      if (!next) break;
      TaskState& task = tasks_[*next];
      task.search.catch_up();
      train();
      if (!may_go_on()) break;
      task.update_standing();
      const double seconds_before = task.standing.seconds;
      const Clock::time_point round_start = Clock::now();
      run_round(task);
      task.standing.rounds.push_back({seconds_since(round_start), seconds_before - task.standing.seconds});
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
    task.update_standing();
    ++timed_tasks_;
    report_progress();
  }

  /// Between rounds, when nothing is being timed.
  void train() {
    for (TaskState& task : tasks_) {
      if (!may_go_on()) return;
      task.search.teach();
      if (Clock::now() - last_report_ > kProgressInterval) report_progress();
    }
    learner_.refresh();
  }

  void run_round(TaskState& task) {
    const std::vector<Proposal> proposals =
        task.search.propose(std::min(kTrialsPerRound, trials_left()), phase());
    task.standing.finished = proposals.empty();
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
      task.update_standing();
      rules_.count_trial(proposal.rules, record.status);
      report_progress();
    }
  }

  void give_up(TaskState& task, const Measurement& measurement) {
    measurer_->cancel();
    task.standing.finished = true;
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
    last_report_ = Clock::now();
    if (!options_.progress) return;
    loopwright::TuneProgress progress{.seconds = seconds_since(start_), .trials = summary_.trials};
    if (options_.seconds) progress.seconds_left = std::max(0.0, *options_.seconds - progress.seconds);
    // A sum over only some of the tasks would mislead.
    if (timed_tasks_ == tasks_.size()) {
      for (const double latency : latencies_ms(standings())) progress.latency_ms += latency;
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

  [[nodiscard]] Policy::Phase phase() const {
    const auto is_late = [](auto spent, auto limit) {
      return limit && static_cast<double>(spent) >= kSearchingShare * static_cast<double>(*limit);
    };
    return is_late(summary_.trials, options_.trials) || is_late(seconds_since(start_), options_.seconds)
               ? Policy::Phase::Finishing
               : Policy::Phase::Searching;
  }

  [[nodiscard]] bool may_go_on() const {
    return !summary_.stopped && trials_left() > 0 &&
           (!options_.seconds || seconds_since(start_) < *options_.seconds);
  }

  Measurer* measurer_;
  TuneOptions options_;
  UserRules rules_{options_.rules};
  Learner learner_{make_tree_model(options_.seed)};
  SearchContext context_;
  std::mt19937_64 seeds_{options_.seed};
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_report_ = start_;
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
                         RecordStore& store, const TuneOptions& options, std::size_t networks,
                         const SearchMethod& method) {
  check_objective(options, networks);
  Tuner tuner(target, measurer, store, options, method);
  std::map<std::string, std::vector<const TuningTask*>> uses;
  std::vector<std::string> keys;
  for (const TuningTask& task : tasks) {
    const auto [entry, is_new] = uses.try_emplace(record_key(task.task, target, task.sketch).task);
    if (is_new) keys.push_back(entry->first);
    entry->second.push_back(&task);
  }
  for (const std::string& key : keys) tuner.add(key, uses[key], networks);
  return tuner.run();
}

}  // namespace lw
