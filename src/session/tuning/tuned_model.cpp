#include "session/tuning/tuned_model.h"

#include <algorithm>

#include "tuner/records/withdrawal.h"
#include "tuner/search/stored.h"

namespace lw::tuning {

TunedModel::TunedModel(model::ModelPlan source, const Target& target, const records::RecordStore& store,
                       const MakeTimer& make_timer)
    : source_(std::move(source)),
      target_(&target),
      first_cursor_(store.end()),
      first_gains_(gains(store)),
      timer_(make_timer(source_, engine::choose_schedules(source_, store, target))),
      first_times_(timer_->time_first()) {}

void TunedModel::compare(const records::RecordStore& store, double seconds, Comparison& comparison) {
  const std::vector<TaskComparison> tasks =
      timer_->compare(engine::choose_schedules(source_, store, *target_), seconds);
  for (size_t task = 0; task < tasks.size(); ++task) {
    TaskComparison& entry = comparison[key_of(task).task];
    entry.latencies += tasks[task].latencies;
    if (tasks[task].change != TaskComparison::Change::None) entry.change = tasks[task].change;
  }
}

double TunedModel::expected_seconds_to_check(double seconds) const {
  const double run = 1e-3 * first_times_.latency_ms;
  const double turn = std::clamp(kRunsInATurn * run, kShortestTurnSeconds, kLongestTurnSeconds + run);
  // The last round may begin just before the time is up.
  return first_times_.compile_seconds + (2 * std::max(seconds + (2 * turn), 2 * kLeastRounds * turn));
}

void TunedModel::withdraw(const std::string& key, records::RecordStore& store) const {
  for (size_t task = 0; task < source_.plan.tasks.size(); ++task) {
    if (key_of(task).task != key) continue;
    std::vector<records::Record> withdrawals;
    int64_t cursor = first_cursor_;
    for (const records::Record& record : records::after_withdrawals(store.since(key_of(task), cursor))) {
      if (record.status == records::Record::Status::Accepted)
        withdrawals.push_back(records::withdrawal_of(record));
    }
    store.add(withdrawals);
  }
}

Latencies TunedModel::estimate(const records::RecordStore& store) const {
  const std::vector<double> now = gains(store);
  double before = 0;
  double after = 0;
  for (size_t task = 0; task < now.size(); ++task) {
    before += first_times_.task_ms[task];
    after += first_times_.task_ms[task] * (first_gains_[task] / now[task]);
  }
  return {first_times_.latency_ms, first_times_.latency_ms * (before > 0 ? after / before : 1)};
}

records::RecordKey TunedModel::key_of(size_t task) const {
  return search::record_key(source_.plan.tasks[task].task, *target_, source_.sketch);
}

std::vector<double> TunedModel::gains(const records::RecordStore& store) const {
  std::vector<double> gains;
  gains.reserve(source_.plan.tasks.size());
  for (const graph::WeightedTask& weighted : source_.plan.tasks) {
    const std::optional<records::Record> best =
        search::best_record(store, weighted.task, *target_, source_.sketch);
    gains.push_back(best ? best->gain : 1);
  }
  return gains;
}

}  // namespace lw::tuning
