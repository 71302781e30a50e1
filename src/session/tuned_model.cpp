#include "session/tuned_model.h"

#include <algorithm>

#include "records/withdrawal.h"
#include "search/stored.h"
#include "session/bench.h"
#include "session/binding.h"
#include "session/generated_inputs.h"

namespace lw {
namespace {

/// A turn is three runs, or as many as keep it between these two.
constexpr size_t kRunsInATurn = 3;
constexpr double kShortestTurnSeconds = 0.01;
constexpr double kLongestTurnSeconds = 0.2;

/// Gives each task's lower quartile: cold caches and other processes only ever add time.
std::vector<double> take_turn(const std::shared_ptr<const Executable>& executable,
                              std::span<const Array* const> inputs) {
  // New for each turn, so that neither side keeps a lucky place in memory.
  Runner runner(executable);
  const std::vector<Array> outputs = runner.bind(inputs);
  const Plan& plan = executable->plan();
  std::vector<std::vector<double>> by_task(plan.tasks.size());
  const Stopwatch watch;
  for (size_t runs = 0;
       runs == 0 || watch.seconds() < (runs < kRunsInATurn ? kLongestTurnSeconds : kShortestTurnSeconds);
       ++runs) {
    time_calls(runner, by_task);
  }
  std::vector<double> milliseconds;
  for (std::vector<double>& samples : by_task) {
    std::ranges::sort(samples);
    milliseconds.push_back(1e3 * samples[samples.size() / 4]);
  }
  return milliseconds;
}

}  // namespace

TunedModel::TunedModel(const Model& model, const Options& options, Compiler& compiler,
                       const RecordStore& store, const std::function<void()>& pulse)
    : model_(&model),
      compiler_(&compiler),
      inputs_(complete_inputs(model, options, {})),
      first_cursor_(store.end()) {
  ModelPlan plan = model.plan(bind_shapes(model, options, inputs_), inputs_, PlanMode::Optimised);
  Choices choices = choose_schedules(plan, store, compiler.target());
  const Stopwatch watch;
  after_ = before_ = compiler.compile(std::move(plan), std::move(choices), pulse);
  compile_seconds_ = watch.seconds();
  first_gains_ = gains(store);

  bring_indices_into_range(model, before_, {}, inputs_);
  Runner runner(before_);
  const std::vector<Array> outputs = runner.bind(arrange_inputs(model, inputs_));
  first_times_ = time_runs(runner, 2 * kShortestTurnSeconds);
}

void TunedModel::compare(const RecordStore& store, double seconds, const std::function<void()>& pulse,
                         Comparison& comparison) {
  const Target& target = compiler_->target();
  after_ = compiler_->compile(source(), choose_schedules(source(), store, target), pulse,
                              {before_.get(), after_.get()});
  const std::vector<const Array*> inputs = arrange_inputs(*model_, inputs_);
  const auto turn_of = [&](const std::shared_ptr<const Executable>& executable) -> Turn {
    return [&, executable] {
      pulse();
      return take_turn(executable, inputs);
    };
  };

  std::vector<Latencies> latencies;
  if (std::ranges::equal(before_->choices, after_->choices, run_alike)) {
    // The same code timed twice would only show noise as a gain or a loss.
    for (const double milliseconds : turn_of(before_)()) latencies.push_back({milliseconds, milliseconds});
  } else {
    const Stopwatch watch;
    latencies = time_in_pairs(turn_of(before_), turn_of(after_), [&] { return watch.seconds() < seconds; });
  }

  using enum TaskComparison::Change;
  for (size_t task = 0; task < latencies.size(); ++task) {
    TaskComparison& entry = comparison[key_of(task).task];
    entry.latencies += latencies[task];
    if (run_alike(before_->choices[task], after_->choices[task])) continue;
    entry.change = is_over_cap(*before_, task, target) ? Required : Optional;
  }
}

double TunedModel::expected_seconds_to_check(double seconds) const {
  const double run = 1e-3 * first_times_.latency_ms;
  const double turn = std::clamp(kRunsInATurn * run, kShortestTurnSeconds, kLongestTurnSeconds + run);
  // The last round may begin just before the time is up.
  return compile_seconds_ + (2 * std::max(seconds + (2 * turn), 2 * kLeastRounds * turn));
}

void TunedModel::withdraw(const std::string& key, RecordStore& store) const {
  for (size_t task = 0; task < plan().tasks.size(); ++task) {
    if (key_of(task).task != key) continue;
    std::vector<Record> withdrawals;
    int64_t cursor = first_cursor_;
    for (const Record& record : after_withdrawals(store.since(key_of(task), cursor))) {
      if (record.status == Record::Status::Accepted) withdrawals.push_back(withdrawal_of(record));
    }
    store.add(withdrawals);
  }
}

Latencies TunedModel::estimate(const RecordStore& store) const {
  const std::vector<double> now = gains(store);
  double before = 0;
  double after = 0;
  for (size_t task = 0; task < now.size(); ++task) {
    before += first_times_.kernels[task].latency_ms;
    after += first_times_.kernels[task].latency_ms * (first_gains_[task] / now[task]);
  }
  return {first_times_.latency_ms, first_times_.latency_ms * (before > 0 ? after / before : 1)};
}

RecordKey TunedModel::key_of(size_t task) const {
  return record_key(plan().tasks[task].task, compiler_->target(), source().sketch);
}

std::vector<double> TunedModel::gains(const RecordStore& store) const {
  std::vector<double> gains;
  for (size_t task = 0; task < plan().tasks.size(); ++task) {
    const std::optional<Record> best =
        best_record(store, plan().tasks[task].task, compiler_->target(), source().sketch);
    gains.push_back(best ? best->gain : 1);
  }
  return gains;
}

}  // namespace lw
