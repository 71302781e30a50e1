#include "search/task_scheduler.h"

namespace lw {
namespace {

/// After this many fruitless trials, about a point's neighbours, a task's share has halved.
constexpr double kPatience = 20;
/// What the next round is taken to cost.
constexpr double kRoundSeconds = 0.25;

double priority(const TaskStanding& task) {
  const double share = task.latency_seconds / (1 + (static_cast<double>(task.trials_since_gain) / kPatience));
  return share / (task.tuning_seconds + kRoundSeconds);
}

}  // namespace

std::optional<std::size_t> next_task(std::span<const TaskStanding> tasks) {
  std::optional<std::size_t> best;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    if (!tasks[index].finished && (!best || priority(tasks[index]) > priority(tasks[*best]))) best = index;
  }
  return best;
}

}  // namespace lw
