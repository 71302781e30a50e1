#include "search/descent.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "search/task_scheduler.h"

namespace lw {
namespace {

using Point = TaskSpace::Point;

/// A sketch without steps whose holes each run from 0 to `size` - 1, and which suggests the origin.
DerivedSketch grid(size_t holes, int64_t size) {
  std::vector<autotune::Parameter> parameters(holes, {"", autotune::Range::interval(0, size - 1)});
  for (size_t hole = 0; hole < holes; ++hole) parameters[hole].name = std::to_string(hole);
  return {.sketch = {.space = autotune::Space(parameters)}, .suggested = autotune::Point(holes, 0)};
}

TEST(Descent, StartsWithTheSuggestionsAndVisitsEveryPointOnce) {
  const TaskSpace space({{grid(2, 9), grid(0, 0)}, {grid(1, 5)}});
  DescentPolicy policy(space, 1);
  policy.observe({0, {4, 4}}, 1);
  std::vector<Point> proposed;
  while (const std::optional<Point> point = policy.propose()) {
    proposed.push_back(*point);
    policy.observe(*point, static_cast<double>(proposed.size() % 3));
  }
  ASSERT_EQ(proposed.size(), 80 + 1 + 5);
  EXPECT_EQ(std::set(proposed.begin(), proposed.end()).size(), proposed.size());
  for (size_t sketch = 0; sketch < 3; ++sketch) EXPECT_EQ(proposed[sketch], space.suggested(sketch));
}

TEST(Descent, FindsAPeakThatSamplingWouldMiss) {
  const TaskSpace space({{grid(5, 10), grid(5, 10)}});
  for (const std::uint64_t seed : {1, 2, 3}) {
    DescentPolicy policy(space, seed);
    double best = 0;
    for (int trial = 0; trial < 200; ++trial) {
      const Point point = policy.propose().value_or(Point{});
      double cost = point.sketch == 1 ? 50 : 55;
      for (const int64_t hole : point.holes) cost += static_cast<double>(std::abs(hole - 3));
      policy.observe(point, 100 / cost);
      best = std::max(best, 100 / cost);
    }
    EXPECT_EQ(best, 2) << "seed " << seed;
  }
}

void share_out(std::vector<TaskStanding>& tasks, int seconds) {
  for (int round = 0; round < seconds; ++round)
    tasks.at(next_task(tasks).value_or(tasks.size())).tuning_seconds += 1;
}

TEST(TaskScheduler, SharesTimeByLatency) {
  std::vector<TaskStanding> tasks{
      {.latency_seconds = 1}, {.latency_seconds = 3}, {.latency_seconds = 9, .finished = true}};
  share_out(tasks, 100);
  EXPECT_NEAR(tasks[0].tuning_seconds, 25, 1);
  EXPECT_EQ(tasks[2].tuning_seconds, 0);
}

TEST(TaskScheduler, MovesAwayFromATaskThatHasStoppedImproving) {
  std::vector<TaskStanding> tasks{{.latency_seconds = 1}, {.latency_seconds = 3, .trials_since_gain = 500}};
  share_out(tasks, 100);
  EXPECT_GT(tasks[0].tuning_seconds, 80);
  tasks[0].finished = tasks[1].finished = true;
  EXPECT_FALSE(next_task(tasks));
}

}  // namespace
}  // namespace lw
