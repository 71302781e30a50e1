#include <cmath>

#include "tuning_fixtures.h"

namespace loopwright::autotune {
namespace {

using namespace fixtures;
using testing::HasSubstr;

/// How many of 100 points are measured, when the i-th has the outcome `outcome(i)`, from 1.
std::size_t steps_until(const AbortCondition& abort, const std::function<Outcome(double)>& outcome) {
  Tuner tuner(grid(100, 1), with("exhaustive"));
  return tuner.tune([&](const Configuration& c) { return outcome(c["X"].number()); }, abort)
      .evaluations.size();
}

Outcome flat(double) { return 5.0; }
Outcome falling(double i) { return 100 - i; }
Outcome odd_fail(double i) { return std::fmod(i, 2) == 1 ? Outcome(Failure::Run, "odd") : Outcome(5.0); }

TEST(Abort, CountsEvaluations) {
  EXPECT_EQ(steps_until(until::evaluations(0), flat), 0);
  EXPECT_EQ(steps_until(until::evaluations(7), odd_fail), 7);
  EXPECT_EQ(steps_until(until::valid_evaluations(7), odd_fail), 14);
  EXPECT_EQ(steps_until(until::fraction(0.07), odd_fail), 7);
  EXPECT_EQ(steps_until(until::valid_fraction(0.065), odd_fail), 14);
}

TEST(Abort, StopsAtACost) {
  EXPECT_EQ(steps_until(until::cost({90}), falling), 10);
  const auto pair = [](double i) { return Cost{1, -i}; };
  EXPECT_EQ(steps_until(until::cost({1}), pair), 1);
  EXPECT_EQ(steps_until(until::cost({1, -4}), pair), 4);
  EXPECT_THAT(refusal_of([] { steps_until(until::cost({1, 2}), flat); }), HasSubstr("has 2 objectives"));
}

TEST(Abort, Combines) {
  EXPECT_EQ(steps_until(until::evaluations(5) || until::cost({90}), falling), 5);
  EXPECT_EQ(steps_until(until::evaluations(5) && until::cost({90}), falling), 10);
  EXPECT_EQ(steps_until(until::evaluations(5) || AbortCondition(), falling), 5);
  EXPECT_EQ(steps_until(until::evaluations(5) && AbortCondition(), falling), 100);
}

TEST(Abort, StopsOnceAWindowGainsTooLittle) {
  const AbortCondition stalled = until::speedup_over_evaluations(1.5, 5);
  EXPECT_EQ(steps_until(stalled, flat), 6);
  EXPECT_EQ(steps_until(stalled, [](double) { return 0.0; }), 6);
  EXPECT_EQ(steps_until(stalled, [](double i) { return std::exp2(-std::min(i, 20.0)); }), 25);
  EXPECT_EQ(steps_until(stalled, [](double i) { return -std::exp2(std::min(i, 20.0)); }), 25);
  EXPECT_EQ(steps_until(stalled, [](double) { return Outcome(Failure::Run, ""); }), 100);
  EXPECT_EQ(steps_until(until::speedup_over_valid_evaluations(1.5, 5), odd_fail), 12);
}

TEST(Abort, ReadsTheTuningTime) {
  History history{grid(2, 1)};
  history.evaluations = {{history.space.configuration({0, 0}), 4.0, Seconds(1)},
                         {history.space.configuration({1, 0}), 1.0, Seconds(8)}};
  history.improvements = {0, 1};
  const AbortCondition stalled = until::speedup_over_time(2, Seconds(10));
  for (const double now : {9, 15, 19}) {
    history.elapsed = Seconds(now);
    EXPECT_EQ(stalled.met(history), now == 19);
    EXPECT_EQ(until::duration(Seconds(15)).met(history), now >= 15);
  }
  EXPECT_EQ(until::duration(Seconds(38)).progress(history), 0.5);
}

TEST(Abort, RefusesBadArguments) {
  EXPECT_THAT(refusal_of([] { until::fraction(50); }), HasSubstr("from 0 to 1"));
  EXPECT_THAT(refusal_of([] { until::duration(Seconds(NAN)); }), HasSubstr("0 or more seconds"));
  EXPECT_THAT(refusal_of([] { until::cost({}); }), HasSubstr("at least one number"));
  EXPECT_THAT(refusal_of([] { until::speedup_over_evaluations(0.5, 1); }), HasSubstr("at least 1"));
  EXPECT_THAT(refusal_of([] { until::speedup_over_evaluations(2, 0); }), HasSubstr("window"));
  EXPECT_THAT(refusal_of([] { until::speedup_over_time(2, Seconds(0)); }), HasSubstr("window"));
}

}  // namespace
}  // namespace loopwright::autotune
