#include "tools/report/history.h"

#include <algorithm>

#include "support/base/median.h"
#include "tuner/records/withdrawal.h"
#include "tuner/search/stored.h"

namespace lw::report {
namespace {

/// Records do not say which run made them. A wait that is longer than these seconds and these pairs of
/// runs together is more than a trial takes.
constexpr double kIdleSeconds = 5;
constexpr double kIdlePairs = 50;

/// The accepted records of one task that may still be its best.
class Winners {
 public:
  void add(const records::Record& record) {
    const auto is_same = [&](const records::Record* other) {
      return other->schedule == record.schedule && other->variant == record.variant;
    };
    if (records::is_withdrawal(record)) {
      std::erase_if(winners_, is_same);
      withdrawals_.push_back(&record);
    } else if (record.status == records::Record::Status::Accepted && record.gain > 0 &&
               std::ranges::none_of(withdrawals_, is_same) && search::has_readable_schedule(record)) {
      winners_.push_back(&record);
    }
  }

  [[nodiscard]] double best_gain() const {
    return winners_.empty() ? 1 : std::ranges::max(winners_, {}, &records::Record::gain)->gain;
  }

 private:
  std::vector<const records::Record*> winners_;
  std::vector<const records::Record*> withdrawals_;
};

struct TaskTrial {
  size_t task;
  Trial trial;
};

/// The first trial of a run has no known start, and gets the median.
std::vector<double> durations_of(std::span<const TaskTrial> trials) {
  std::vector<std::optional<double>> waits(trials.size());
  std::vector<double> known;
  for (size_t i = 1; i < trials.size(); ++i) {
    const double wait = trials[i].trial.ended_at - trials[i - 1].trial.ended_at;
    if (wait > kIdleSeconds + kIdlePairs * trials[i].trial.pair_seconds) continue;
    waits[i] = wait;
    known.push_back(wait);
  }
  const double typical = known.empty() ? 0 : median(known);
  std::vector<double> durations(trials.size());
  std::ranges::transform(waits, durations.begin(), [&](const auto& wait) { return wait.value_or(typical); });
  return durations;
}

}  // namespace

std::vector<Trial> trials_of(std::span<const records::Record> records) {
  // A merged database is not in the order of time.
  std::vector<const records::Record*> in_order(records.size());
  std::ranges::transform(records, in_order.begin(), [](const records::Record& record) { return &record; });
  std::ranges::stable_sort(in_order, {}, &records::Record::measured_at);

  std::vector<Trial> trials;
  trials.reserve(records.size());
  Winners winners;
  for (const records::Record* record : in_order) {
    winners.add(*record);
    trials.push_back({.ended_at = 1e-6 * static_cast<double>(record->measured_at),
                      .pair_seconds = record->seconds + record->incumbent_seconds,
                      .best_gain = winners.best_gain(),
                      .is_withdrawal = records::is_withdrawal(*record)});
  }
  return trials;
}

std::vector<CurvePoint> tuning_curve(std::span<const TaskHistory> tasks) {
  std::vector<TaskTrial> trials;
  CurvePoint now;
  for (size_t task = 0; task < tasks.size(); ++task) {
    now.latency_ms += tasks[task].default_ms;
    for (const Trial& trial : tasks[task].trials) trials.push_back({task, trial});
  }
  if (trials.empty()) return {};
  std::ranges::stable_sort(trials, {}, [](const TaskTrial& each) { return each.trial.ended_at; });

  const std::vector<double> durations = durations_of(trials);
  std::vector<double> gains(tasks.size(), 1);
  std::vector<CurvePoint> curve{now};
  for (size_t i = 0; i < trials.size(); ++i) {
    const auto& [task, trial] = trials[i];
    now.seconds += durations[i];
    now.trials += trial.is_withdrawal ? 0 : 1;
    const bool changed = trial.best_gain != gains[task];
    now.latency_ms += tasks[task].default_ms * (1 / trial.best_gain - 1 / gains[task]);
    gains[task] = trial.best_gain;
    if (changed || i + 1 == trials.size()) curve.push_back(now);
  }
  return curve;
}

}  // namespace lw::report
