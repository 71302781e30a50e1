#include "tuner/search/task_scheduler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tuner/search/objective.h"

namespace lw::search {
namespace {

// Ansor's α, β and Δ.
constexpr double kTrustInThePast = 0.2;
constexpr double kSimilaritySlack = 2;
constexpr size_t kRecentRounds = 3;
/// A task with so many more rounds than any similar one will not reach their speed.
constexpr double kHopelessLead = 5;
/// What a round is taken to cost until the task has had one.
constexpr double kUsualRoundSeconds = 0.5;

/// No kernel comes nearer to its roof than this factor.
constexpr double kNearestToRoof = 1.03;
/// Of a network's time.
constexpr double kLittleShare = 0.02;
/// A task that has gained nothing in so many trials hardly will.
constexpr std::int64_t kTrialsOfUsualPatience = 500;

/// The most that tuning could take off a call.
double room_of(const TaskStanding& task) {
  const double roof = task.seconds_at_roof.value_or(0);
  // A task that beats its roof has faster instructions, or fewer operations, than the roof counts on.
  return roof > kNearestToRoof * task.seconds ? task.seconds
                                              : std::max(task.seconds - (kNearestToRoof * roof), 0.0);
}

double rounds_of(const TaskStanding& task) { return static_cast<double>(task.trials) / kTrialsPerRound; }

bool are_similar(const TaskStanding& a, const TaskStanding& b) {
  const auto magnitude = [](double work) { return std::floor(std::log(work) / std::log(std::numbers::phi)); };
  return a.family == b.family && a.work > 0 && b.work > 0 && magnitude(a.work) == magnitude(b.work);
}

/// What a call would save if it came within the slack of the fastest similar task.
double saving_by_similarity(const TaskStanding& task, std::span<const TaskStanding> tasks) {
  double reachable = task.seconds;
  double most_rounds = 0;
  for (const TaskStanding& other : tasks) {
    if (&other == &task || other.seconds <= 0 || !are_similar(task, other)) continue;
    reachable = std::min(reachable, kSimilaritySlack * other.seconds * task.work / other.work);
    most_rounds = std::max(most_rounds, rounds_of(other));
  }
  return rounds_of(task) > most_rounds + kHopelessLead ? 0 : task.seconds - reachable;
}

/// What a second of tuning should take off a call. Ansor counts in rounds, but ours differ widely in cost.
double saving_rate(const TaskStanding& task, std::span<const TaskStanding> tasks) {
  TaskStanding::Round recent{.tuning_seconds = task.rounds.empty() ? kUsualRoundSeconds : 0};
  const size_t count = std::min(task.rounds.size(), kRecentRounds);
  for (const TaskStanding::Round& round : std::span(task.rounds).last(count)) {
    recent.tuning_seconds += round.tuning_seconds / static_cast<double>(count);
    recent.saved_seconds += round.saved_seconds / kRecentRounds;
  }
  // The hope is that as many rounds again would bring it to its roof.
  const double hoped = std::max(room_of(task) / std::max(rounds_of(task), 1.0),
                                std::min(saving_by_similarity(task, tasks), room_of(task)));
  return std::lerp(hoped, recent.saved_seconds, kTrustInThePast) / recent.tuning_seconds;
}

}  // namespace

std::vector<double> latencies_ms(std::span<const TaskStanding> tasks) {
  std::vector<double> latencies(tasks.front().calls.size());
  for (const TaskStanding& task : tasks) {
    for (size_t network = 0; network < latencies.size(); ++network) {
      latencies[network] += task.calls[network] * task.seconds * 1e3;
    }
  }
  return latencies;
}

std::optional<std::size_t> next_task(std::span<const TaskStanding> tasks,
                                     const loopwright::TuneOptions& options) {
  if (tasks.empty()) return std::nullopt;
  // Up to half of the rounds, since a cap may be out of reach.
  size_t rounds = 0;
  for (const TaskStanding& task : tasks) rounds += task.rounds.size();
  std::vector<TaskStanding> over_cap(tasks.begin(), tasks.end());
  for (TaskStanding& task : over_cap) task.finished = task.finished || !task.is_over_cap;
  const std::optional<std::size_t> urgent = next_task_in_turn(over_cap);
  if (urgent && rounds % 2 == 0) return urgent;

  const std::vector<double> slopes = objective_slopes(options, latencies_ms(tasks));
  std::optional<std::size_t> best;
  std::pair<bool, double> best_priority;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const TaskStanding& task = tasks[index];
    const double slope = std::inner_product(slopes.begin(), slopes.end(), task.calls.begin(), 0.0);
    if (task.finished || slope <= 0 || task.trials_since_gain >= options.patience.value_or(INT64_MAX))
      continue;
    const std::pair priority(task.trials == 0 && room_of(task) > kLittleShare * task.seconds,
                             slope * saving_rate(task, tasks));
    if (!best || priority > best_priority) {
      best = index;
      best_priority = priority;
    }
  }
  return best ? best : urgent;
}

bool is_little_left(std::span<const TaskStanding> tasks, const loopwright::TuneOptions& options) {
  const auto is_open_ended = [](const TaskStanding& task) {
    return !task.seconds_at_roof || task.is_over_cap;
  };
  if (tasks.empty() || std::ranges::any_of(tasks, is_open_ended)) return false;
  std::vector<TaskStanding> rooms(tasks.begin(), tasks.end());
  for (TaskStanding& task : rooms) {
    const bool is_spent =
        task.finished || task.trials_since_gain >= options.patience.value_or(kTrialsOfUsualPatience);
    task.seconds = is_spent ? 0 : room_of(task);
  }
  return std::ranges::equal(latencies_ms(rooms), latencies_ms(tasks),
                            [](double room, double whole) { return room <= kLittleShare * whole; });
}

std::optional<std::size_t> next_task_in_turn(std::span<const TaskStanding> tasks) {
  std::optional<std::size_t> best;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    if (!tasks[index].finished && (!best || tasks[index].rounds.size() < tasks[*best].rounds.size()))
      best = index;
  }
  return best;
}

}  // namespace lw::search
