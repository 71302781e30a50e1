#include "session/tuning/network_check.h"

#include "tuner/measure/paired_timer.h"

namespace lw::tuning {
namespace {

bool is_slower(const Latencies& latencies) { return latencies.after_ms > latencies.before_ms; }

/// Over the required changes, or over all else: a change may have slowed its unchanged neighbours.
Latencies sum_of(const Comparison& tasks, bool required) {
  Latencies sum;
  for (const auto& [key, task] : tasks) {
    if ((task.change == TaskComparison::Change::Required) == required) sum += task.latencies;
  }
  return sum;
}

}  // namespace

std::vector<Latencies> time_in_pairs(const Turn& before, const Turn& after,
                                     const std::function<bool()>& has_time) {
  measure::PairedTimer timer(before, after);
  while (timer.rounds() < kLeastRounds || has_time()) timer.add_round();
  std::vector<Latencies> latencies;
  latencies.reserve(timer.parts());
  for (size_t task = 0; task < timer.parts(); ++task)
    latencies.push_back({timer.incumbent_time(task), timer.candidate_time(task)});
  return latencies;
}

Latencies keep_what_helps(const std::function<Comparison()>& compare,
                          const std::function<void(const std::string& task)>& withdraw) {
  using enum TaskComparison::Change;
  Comparison tasks = compare();
  bool withdrew = false;
  for (const auto& [key, task] : tasks) {
    if (task.change != Optional || !is_slower(task.latencies)) continue;
    withdraw(key);
    withdrew = true;
  }
  if (withdrew) tasks = compare();
  // Withdrawing everything is for good, so it takes two comparisons that agree.
  if (is_slower(sum_of(tasks, false))) tasks = compare();

  Latencies whole = sum_of(tasks, false);
  if (is_slower(whole)) {
    for (const auto& [key, task] : tasks) {
      if (task.change == Optional) withdraw(key);
    }
    whole.after_ms = whole.before_ms;
  }
  return whole += sum_of(tasks, true);
}

}  // namespace lw::tuning
