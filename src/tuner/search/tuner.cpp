#include "tuner/search/tuner.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <future>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <utility>

#include "compiler/target/gpu_target.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "support/base/interrupt.h"
#include "tuner/measure/effort.h"
#include "tuner/search/objective.h"
#include "tuner/search/stored.h"
#include "tuner/search/task_scheduler.h"
#include "tuner/search/task_search.h"
#include "tuner/search/user_rules.h"

namespace lw::search {
namespace {

using Clock = std::chrono::steady_clock;
using loopwright::TuneOptions;

constexpr double kDefaultSeconds = 60;
/// Of the budget, what goes before the search turns to descent alone.
constexpr double kSearchingShare = 0.88;
constexpr std::int64_t kFirstRoundTrials = 2;
constexpr size_t kBatchesPerLargerRound = 8;
constexpr std::int64_t kLargestRoundMultiple = 4;
constexpr std::chrono::milliseconds kProgressInterval(100);

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct TaskState {
  TaskSearch search;
  std::string key;
  measure::Problem problem;
  /// Of one call with the default schedule. Gains are paired, so they track the time better than new
  /// measurements on a noisy machine would.
  double default_seconds = 0;
  /// Over the default schedule, when this run began.
  double first_gain = 1;
  TaskStanding standing;
  bool is_unmeasurable = false;

  /// The machine may have been busy at first, which would make the task look far from its roof.
  void correct_first_timing(double later_default_seconds) {
    constexpr double kBeyondNoise = 0.75;
    if (later_default_seconds >= kBeyondNoise * default_seconds) return;
    default_seconds = later_default_seconds;
    update_standing();
  }

  void update_standing() {
    standing.seconds = default_seconds / search.gain();
    standing.trials = search.trials();
    standing.is_over_cap = standing.is_over_cap && !search.has_winner();
    standing.trials_since_gain = search.trials_since_gain();
  }
};

/// Trials of one task that a measurer has in hand.
struct Round {
  TaskState* task;
  std::vector<Proposal> proposals;
  /// Follows the batch's incumbent, whatever other rounds and tuners find meanwhile.
  double incumbent_gain;
  Clock::time_point start;
  size_t finished = 0;
  double saved_seconds = 0;
};

struct EqualTasks {
  std::string key;
  std::vector<const TuningTask*> uses;
};

class Tuner {
 public:
  Tuner(const Target& target, measure::Measurer& measurer, records::RecordStore& store,
        const TuneOptions& options, size_t networks, const SearchMethod& method,
        std::unique_ptr<cost::CostModel> model)
      : measurer_(&measurer),
        networks_(networks),
        options_(with_checked_limits(options)),
        learner_(model ? std::move(model) : cost::make_tree_model(options.seed)),
        context_{target, &store, &learner_, rules_.rules(), method} {}
  Tuner(const Tuner&) = delete;
  Tuner& operator=(const Tuner&) = delete;
  ~Tuner() { measurer_->cancel(); }

  void add_all(const std::vector<EqualTasks>& all) {
    // A user's rule may call back into Python, and so stays on this thread.
    const bool may_share = context_.added_rules.empty();
    const size_t at_once = may_share ? compiling_threads(context_.target) : 1;
    std::deque<std::future<Derivation>> derivations;
    for (size_t next = 0; next < all.size() && !summary_.stopped; ++next) {
      while (derivations.size() < std::min(at_once, all.size() - next)) {
        const TuningTask* task = all[next + derivations.size()].uses.front();
        derivations.push_back(
            std::async(may_share ? std::launch::async : std::launch::deferred, [this, task] {
              return with_enough_stack([&] { return Derivation(task->task, task->sketch, context_); });
            }));
      }
      add(all[next], derivations.front().get());
      derivations.pop_front();
    }
  }

  TuningSummary run() {
    time_incumbents();
    while (may_go_on()) {
      while (rounds_.size() < measurer_->capacity() && start_round()) {
      }
      if (rounds_.empty()) break;
      if (const std::optional<measure::Measurement> measurement = await()) take(*measurement);
    }
    if (!tasks_.empty() && summary_.trials == 0 && summary_.unmeasurable.size() == tasks_.size()) {
      fail("no task can be measured: {}", summary_.unmeasurable.front());
    }
    if (may_go_on()) summary_.early_end = why_nothing_is_left();
    summary_.seconds = seconds_since(start_);
    summary_.rules = rules_.results();
    summary_.latency_ms_after = latency_ms();
    for (TaskState& task : tasks_) task.standing.seconds = task.default_seconds / task.first_gain;
    summary_.latency_ms_before = latency_ms();
    return summary_;
  }

 private:
  void add(const EqualTasks& equal, Derivation derivation) {
    const auto& [key, uses] = equal;
    const TuningTask& task = *uses.front();
    const Target& target = context_.target;
    const bool cold_weights = std::ranges::any_of(uses, &TuningTask::cold_weights);
    TaskSearch search(task.task, task.sketch, std::move(derivation), cold_weights, context_, seeds_());
    for (size_t sketch = 0; sketch < search.space().sketches(); ++sketch) {
      rules_.count_sketch(search.space().rules_of(sketch));
    }
    measure::Problem problem{.variants = search.variant_texts(),
                             .isa = target.name(),
                             .threads = target.threads,
                             .cold_weights = cold_weights,
                             .max_scratch_bytes = target.max_scratch_bytes,
                             .max_code_bytes = target.max_code_bytes,
                             .produced_inputs = std::ranges::any_of(uses, &TuningTask::produced_inputs)};
    TaskStanding standing{.calls = std::vector<double>(networks_),
                          .seconds_at_roof = task.seconds_at_roof,
                          .family = search.family(),
                          .work = measure::points_in(task.task.variants.front()),
                          .is_over_cap = task.is_over_cap};
    for (const TuningTask* use : uses) standing.calls.at(use->network) += use->weight;
    tasks_.push_back({.search = std::move(search),
                      .key = key,
                      .problem = std::move(problem),
                      .standing = std::move(standing)});
    if (Clock::now() - last_report_ > kProgressInterval) report_progress();
  }

  [[nodiscard]] std::string why_nothing_is_left() const {
    if (std::ranges::all_of(standings(), &TaskStanding::finished)) return "there is no other schedule to try";
    if (is_little_left(standings(), options_))
      return "little is left to gain, since each kernel is near this machine's limits or has long stopped "
             "improving";
    return "every model meets its objective, or its tasks are out of patience";
  }

  void time_incumbents() {
    for (size_t submitted = 0; timed_tasks_ < tasks_.size() && may_go_on();) {
      for (; submitted < std::min(tasks_.size(), timed_tasks_ + measurer_->capacity()); ++submitted) {
        const TaskState& task = tasks_[submitted];
        measurer_->submit({task.problem, task.search.incumbent(), {task.search.incumbent()}, 0, batches_++});
      }
      const std::optional<measure::Measurement> measurement = await();
      if (!measurement) return;
      TaskState& task = tasks_.at(measurement->batch);
      if (!measurement->timed()) give_up(task, *measurement);
      task.first_gain = task.search.gain();
      task.default_seconds = measurement->seconds * task.first_gain;
      task.update_standing();
      ++timed_tasks_;
      report_progress();
    }
  }

  /// Between rounds, when this machine times nothing.
  void train() {
    for (TaskState& task : tasks_) {
      if (!may_go_on()) return;
      task.search.teach();
      if (Clock::now() - last_report_ > kProgressInterval) report_progress();
    }
    learner_.refresh();
  }

  /// Returns false if there is nothing to start. A task whose space turns out exhausted counts as a start.
  bool start_round() {
    if (unassigned_trials() <= 0 || !may_go_on()) return false;
    if (is_little_left(standings(), options_)) return false;
    const std::optional<size_t> next =
        context_.method.task_scheduler ? next_task(standings(), options_) : next_task_in_turn(standings());
    if (!next) return false;
    TaskState& task = tasks_[*next];
    task.search.catch_up();
    train();
    if (!may_go_on()) return false;

    const Clock::time_point start = Clock::now();
    std::vector<Proposal> proposals =
        task.search.propose(std::min(round_size(task), unassigned_trials()), phase());
    task.standing.finished = proposals.empty();
    task.update_standing();
    if (proposals.empty()) return true;
    measure::Batch batch{.problem = task.problem, .incumbent = task.search.incumbent(), .id = batches_++};
    for (const Proposal& proposal : proposals) batch.candidates.push_back(proposal.candidate);
    rounds_.emplace(batch.id, Round{&task, std::move(proposals), task.search.gain(), start});
    measurer_->submit(std::move(batch));
    return true;
  }

  [[nodiscard]] std::int64_t round_size(const TaskState& task) const {
    // Choosing a round costs about the same whatever its size, and one client chooses for a whole cluster.
    const auto multiple = static_cast<std::int64_t>(measurer_->capacity() / kBatchesPerLargerRound);
    if (multiple > 1) return kTrialsPerRound * std::min(multiple, kLargestRoundMultiple);
    // Compiling takes far longer than timing on a GPU, and a round is compiled on all cores at once.
    if (context_.target.gpu)
      return std::clamp<std::int64_t>(compiling_threads(context_.target), kTrialsPerRound,
                                      kTrialsPerRound * kLargestRoundMultiple);
    // A model's first few picks bring most of a task's gain, so every task gets those before any gets more.
    if (!learner_.model().is_informed()) return kTrialsPerRound;
    return std::clamp(task.search.trials(), kFirstRoundTrials, kTrialsPerRound);
  }

  void take(const measure::Measurement& measurement) {
    const auto entry = rounds_.find(measurement.batch);
    if (entry == rounds_.end()) return;
    Round& round = entry->second;
    TaskState& task = *round.task;
    if (measurement.verdict == measure::Measurement::Verdict::Unmeasurable) {
      give_up(task, measurement);
      rounds_.erase(entry);
      if (rounds_.empty()) measurer_->cancel();
      return;
    }
    if (measurement.timed()) task.correct_first_timing(measurement.incumbent_seconds * round.incumbent_gain);
    const Proposal& proposal = round.proposals[round.finished++];
    const records::Record record = task.search.record(proposal, measurement, round.incumbent_gain);
    if (record.status == records::Record::Status::Accepted) round.incumbent_gain = record.gain;
    if (record.status == records::Record::Status::Failed) ++summary_.failed_trials;
    ++summary_.trials;
    const double seconds_before = task.standing.seconds;
    task.update_standing();
    round.saved_seconds += seconds_before - task.standing.seconds;
    rules_.count_trial(proposal.rules, record.status);
    if (round.finished == round.proposals.size()) {
      task.standing.rounds.push_back({seconds_since(round.start), round.saved_seconds});
      rounds_.erase(entry);
    }
    report_progress();
  }

  void give_up(TaskState& task, const measure::Measurement& measurement) {
    task.standing.finished = true;
    if (!std::exchange(task.is_unmeasurable, true))
      summary_.unmeasurable.push_back(fmt::format("task {}: {}", task.key, measurement.failure));
  }

  /// Nothing if tuning must end first.
  std::optional<measure::Measurement> await() {
    while (may_go_on()) {
      if (std::optional<measure::Measurement> measurement = measurer_->next(kProgressInterval))
        return measurement;
      report_progress();
    }
    return std::nullopt;
  }

  void report_progress() {
    stop_if_interrupted();
    last_report_ = Clock::now();
    if (!options_.progress) return;
    loopwright::TuneProgress progress{.seconds = seconds_since(start_), .trials = summary_.trials};
    if (options_.seconds) progress.seconds_left = std::max(0.0, *options_.seconds - progress.seconds);
    progress.latency_ms = latency_ms();
    if (!options_.progress(progress)) summary_.stopped = true;
  }

  /// 0 until every task is timed, since a sum over only some would mislead.
  [[nodiscard]] double latency_ms() const {
    if (tasks_.empty() || timed_tasks_ < tasks_.size()) return 0;
    const std::vector<double> latencies = latencies_ms(standings());
    return std::accumulate(latencies.begin(), latencies.end(), 0.0);
  }

  [[nodiscard]] std::vector<TaskStanding> standings() const {
    std::vector<TaskStanding> standings(tasks_.size());
    std::ranges::transform(tasks_, standings.begin(), &TaskState::standing);
    return standings;
  }

  [[nodiscard]] std::int64_t trials_left() const {
    return options_.trials.value_or(std::numeric_limits<std::int64_t>::max()) - summary_.trials;
  }

  [[nodiscard]] std::int64_t unassigned_trials() const {
    std::int64_t trials = trials_left();
    for (const auto& [id, round] : rounds_)
      trials -= static_cast<std::int64_t>(round.proposals.size() - round.finished);
    return trials;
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

  measure::Measurer* measurer_;
  size_t networks_;
  TuneOptions options_;
  UserRules rules_{options_.rules};
  Learner learner_;
  SearchContext context_;
  std::mt19937_64 seeds_{options_.seed};
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_report_ = start_;
  std::vector<TaskState> tasks_;
  size_t timed_tasks_ = 0;
  /// By their batches' numbers. The first of those go to the tasks' incumbents, in order.
  std::map<std::int64_t, Round> rounds_;
  std::int64_t batches_ = 0;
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

TuningSummary tune_tasks(const std::vector<TuningTask>& tasks, const Target& target,
                         measure::Measurer& measurer, records::RecordStore& store, const TuneOptions& options,
                         std::size_t networks, const SearchMethod& method,
                         std::unique_ptr<cost::CostModel> model) {
  check_objective(options, networks);
  Tuner tuner(target, measurer, store, options, networks, method, std::move(model));
  std::vector<EqualTasks> distinct;
  for (const TuningTask& task : tasks) {
    const std::string key = record_key(task.task, target, task.sketch).task;
    const auto known = std::ranges::find(distinct, key, &EqualTasks::key);
    (known != distinct.end() ? *known : distinct.emplace_back(EqualTasks{key})).uses.push_back(&task);
  }
  tuner.add_all(distinct);
  return tuner.run();
}

}  // namespace lw::search
