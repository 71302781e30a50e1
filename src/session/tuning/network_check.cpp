#include "session/network_check.h"

#include "base/median.h"

namespace lw {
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
  struct Samples {
    std::vector<double> before_ms;
    std::vector<double> quotients;
  };
  std::vector<Samples> tasks;
  for (int round = 0; round < kLeastRounds || has_time(); ++round) {
    const bool before_first = round % 2 == 0;
    std::vector<double> old_ms = before_first ? before() : after();
    std::vector<double> new_ms = before_first ? after() : before();
    if (!before_first) old_ms.swap(new_ms);
    tasks.resize(old_ms.size());
    for (size_t task = 0; task < tasks.size(); ++task) {
      tasks[task].before_ms.push_back(old_ms[task]);
      tasks[task].quotients.push_back(old_ms[task] > 0 ? new_ms[task] / old_ms[task] : 1);
    }
  }
  std::vector<Latencies> latencies;
  latencies.reserve(tasks.size());
  for (const Samples& task : tasks) {
    const double before_ms = median(task.before_ms);
    latencies.push_back({before_ms, before_ms * median(task.quotients)});
  }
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

}  // namespace lw
