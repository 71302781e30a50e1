#include "tuner/search/task_scheduler.h"

#include <gmock/gmock.h>

#include <cmath>

#include "support/base/error_text.h"
#include "tuner/search/objective.h"

namespace lw::search {
namespace {

using loopwright::Objective;
using loopwright::TuneOptions;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Two networks of one task each, of 1 and 3 ms.
struct TaskScheduler : ::testing::Test {
  std::vector<TaskStanding> tasks{{.calls = {1, 0}, .seconds = 1e-3}, {.calls = {0, 1}, .seconds = 3e-3}};
  /// For each task, what a round costs, and the share of its time that a round saves.
  std::vector<double> round_seconds{1, 1};
  std::vector<double> savings{0, 0};

  /// The rounds that each task gets.
  std::vector<double> share_out(const TuneOptions& options, int rounds = 100) {
    std::vector<double> shares(tasks.size());
    for (int round = 0; round < rounds; ++round) {
      const std::optional<size_t> next = next_task(tasks, options);
      if (!next) break;
      TaskStanding& task = tasks[*next];
      task.rounds.push_back({round_seconds[*next], task.seconds * savings[*next]});
      task.seconds -= task.rounds.back().saved_seconds;
      task.trials += kTrialsPerRound;
      task.trials_since_gain = savings[*next] > 0 ? 0 : task.trials_since_gain + kTrialsPerRound;
      ++shares[*next];
    }
    return shares;
  }

  static auto about(double first, double second) {
    return ElementsAre(DoubleNear(first, 1), DoubleNear(second, 1));
  }
};

TEST_F(TaskScheduler, GivesEveryTaskARoundAndThenSharesByLatency) {
  EXPECT_THAT(share_out({}, 2), ElementsAre(1, 1));
  EXPECT_THAT(share_out({}, 98), about(24, 74));
}

TEST_F(TaskScheduler, SharesByTheDistanceFromTheRoof) {
  tasks[0].seconds_at_roof = 0;
  tasks[1].seconds_at_roof = 0.99 * tasks[1].seconds;
  EXPECT_THAT(share_out({}, 20), ElementsAre(20, 0));
}

TEST_F(TaskScheduler, KnowsWhenLittleIsLeft) {
  EXPECT_FALSE(is_little_left(tasks, {}));
  for (TaskStanding& task : tasks) task.seconds_at_roof = 0.96 * task.seconds;
  EXPECT_TRUE(is_little_left(tasks, {}));
  // Such a roof cannot be the task's own.
  tasks[0].seconds_at_roof = 2 * tasks[0].seconds;
  EXPECT_FALSE(is_little_left(tasks, {}));
  tasks[0].trials_since_gain = 1000;
  EXPECT_TRUE(is_little_left(tasks, {}));
  EXPECT_FALSE(is_little_left(tasks, {.patience = 2000}));
}

TEST_F(TaskScheduler, NoObjectiveExcusesATaskOverACap) {
  tasks[0].is_over_cap = true;
  tasks[0].seconds = 1e-6;
  EXPECT_THAT(share_out({}), about(50, 50));
  EXPECT_THAT(share_out({.required_ms = {9, 9}}, 10), ElementsAre(10, 0));
}

TEST_F(TaskScheduler, SharesTimeRatherThanRounds) {
  round_seconds = {1, 3};
  EXPECT_THAT(share_out({}), about(50, 50));
}

TEST_F(TaskScheduler, CountsTheCallsOfAllNetworks) {
  tasks[0].calls = {1, 2};
  EXPECT_THAT(share_out({}), about(50, 50));
}

TEST_F(TaskScheduler, PrefersATaskThatHasJustImproved) {
  tasks[0].seconds = 2.8e-3;
  share_out({}, 2);
  tasks[0].trials = tasks[1].trials = 80;
  EXPECT_EQ(next_task(tasks, {}), 1);
  tasks[0].rounds.back().saved_seconds = 1e-3;
  EXPECT_EQ(next_task(tasks, {}), 0);
}

TEST_F(TaskScheduler, PrefersATaskFarSlowerThanASimilarOneForAWhile) {
  tasks.push_back({.calls = {1, 0}, .seconds = 1e-4, .family = "convolution", .work = 1e6, .finished = true});
  for (TaskStanding& task : tasks) task.trials = 20 * kTrialsPerRound;
  tasks[0].work = 1e6;
  EXPECT_EQ(next_task(tasks, {}), 1);
  tasks[0].family = "convolution";
  EXPECT_THAT(share_out({}, 12), ElementsAre(6, 6, 0));
}

TEST_F(TaskScheduler, SpeedupCountsASmallNetworkAsMuchAsALargeOne) {
  EXPECT_THAT(share_out({.objective = Objective::Speedup}), about(50, 50));
}

TEST_F(TaskScheduler, LeavesANetworkOnceItIsFastEnough) {
  savings = {0.5, 0.5};
  EXPECT_THAT(share_out({.required_ms = {0.1, 2}}), ElementsAre(4, 1));
}

TEST_F(TaskScheduler, LeavesATaskWhenItsPatienceIsSpent) {
  savings = {0.01, 0};
  EXPECT_THAT(share_out({.patience = 20}), ElementsAre(97, 3));
}

TEST_F(TaskScheduler, FollowsAUsersObjective) {
  EXPECT_THAT(share_out({.objective = [](const std::vector<double>& ms) { return (9 * ms[0]) + ms[1]; }}),
              about(75, 25));
  EXPECT_THAT(share_out({.objective = [](const std::vector<double>& ms) { return std::max(ms[0], ms[1]); }}),
              ElementsAre(0, 100));
}

TEST_F(TaskScheduler, PassesOverFinishedTasks) {
  tasks[1].finished = true;
  EXPECT_THAT(share_out({}), ElementsAre(100, 0));
  EXPECT_EQ(next_task_in_turn(tasks), 0);
  tasks[1].finished = false;
  EXPECT_EQ(next_task_in_turn(tasks), 1);
}

TEST_F(TaskScheduler, RefusesBadObjectives) {
  const auto refusal = [&](const TuneOptions& options) {
    return error_text([&] {
      check_objective(options, 2);
      share_out(options);
    });
  };
  EXPECT_THAT(refusal({.required_ms = {1}}), HasSubstr("2 needed, 1 given"));
  EXPECT_EQ(refusal({.required_ms = {1, -1}}), "cannot require a latency of -1 ms");
  EXPECT_THAT(refusal({.patience = 0}), HasSubstr("at least 1 trial"));
  EXPECT_THAT(refusal({.objective = loopwright::ObjectiveFunction()}), HasSubstr("empty function"));
  EXPECT_THAT(refusal({.objective = [](const std::vector<double>&) { return NAN; }}),
              HasSubstr("must be finite"));
  EXPECT_THAT(refusal({.objective = [](const std::vector<double>& ms) { return 1 / ms[0]; }}),
              HasSubstr("negate it"));
}

}  // namespace
}  // namespace lw::search
