#include "session/tuning/network_check.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <set>

namespace lw::tuning {
namespace {

using enum TaskComparison::Change;
using testing::ElementsAre;
using testing::IsEmpty;

/// Tasks with given times, which a withdrawal takes back to what they were.
struct NetworkCheck : testing::Test {
  std::set<std::string> withdrawn;
  int comparisons = 0;

  Latencies check(Comparison tasks) {
    const auto compare = [&] {
      ++comparisons;
      return tasks;
    };
    return keep_what_helps(compare, [&](const std::string& key) {
      withdrawn.insert(key);
      tasks[key] = {None, {tasks[key].latencies.before_ms, tasks[key].latencies.before_ms}};
    });
  }
};

TEST_F(NetworkCheck, KeepsWhatHelpsAfterOneComparison) {
  EXPECT_EQ(check({{"a", {Optional, {4, 3}}}, {"b", {None, {2, 2.5}}}}).after_ms, 5.5);
  EXPECT_THAT(withdrawn, IsEmpty());
  EXPECT_EQ(comparisons, 1);
}

TEST_F(NetworkCheck, WithdrawsOnlyTheChangeThatLoses) {
  const Latencies whole = check({{"a", {Optional, {4, 3}}}, {"b", {Optional, {2, 9}}}});
  EXPECT_THAT(withdrawn, ElementsAre("b"));
  EXPECT_EQ(whole.before_ms, 6);
  EXPECT_EQ(whole.after_ms, 5);
}

TEST_F(NetworkCheck, WithdrawsEverythingIfTheNeighboursLoseMore) {
  EXPECT_EQ(check({{"a", {Optional, {4, 3}}}, {"b", {None, {2, 4}}}}).after_ms, 6);
  EXPECT_THAT(withdrawn, ElementsAre("a"));
}

TEST_F(NetworkCheck, AChangeThatACapRequiresStaysAndCostsTheOthersNothing) {
  EXPECT_EQ(check({{"a", {Optional, {4, 3}}}, {"b", {Required, {2, 9}}}}).after_ms, 12);
  EXPECT_THAT(withdrawn, IsEmpty());
}

TEST(TimeInPairs, TellsGainsFromLossesOnABusyMachine) {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> jitter(0, 0.03);
  int turns = 0;
  // The machine drifts by a third, and one time in five is several times too long.
  const auto model = [&](const std::vector<double>& milliseconds) -> Turn {
    return [&, milliseconds] {
      const double drift = 1.3 + (0.3 * std::sin(++turns / 20.0));
      std::vector<double> times = milliseconds;
      for (double& time : times) time *= drift * jitter(random) * (random() % 5 == 0 ? 4 : 1);
      return times;
    };
  };
  int mistakes = 0;
  for (int run = 0; run < 200; ++run) {
    const int last_turn = turns + 60;
    const auto tasks =
        time_in_pairs(model({1, 1, 0}), model({0.9, 1.1, 0}), [&] { return turns < last_turn; });
    mistakes += tasks[0].after_ms > tasks[0].before_ms || tasks[1].after_ms <= tasks[1].before_ms ? 1 : 0;
    EXPECT_EQ(tasks[2].after_ms, 0);
  }
  EXPECT_LE(mistakes, 2);
}

}  // namespace
}  // namespace lw::tuning
