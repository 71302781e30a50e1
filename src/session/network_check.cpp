#include "session/network_check.h"

#include "base/median.h"

namespace lw {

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
    if (task.change != Optional || task.latencies.after_ms <= task.latencies.before_ms) continue;
    withdraw(key);
    withdrew = true;
  }
  if (withdrew) tasks = compare();

  // Unchanged tasks count too, since a change may have slowed its neighbours.
  Latencies whole;
  Latencies required;
  for (const auto& [key, task] : tasks) (task.change == Required ? required : whole) += task.latencies;
  if (whole.after_ms > whole.before_ms) {
    for (const auto& [key, task] : tasks) {
      if (task.change == Optional) withdraw(key);
    }
    whole.after_ms = whole.before_ms;
  }
  return whole += required;
}

}  // namespace lw
