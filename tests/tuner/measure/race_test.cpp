#include "tuner/measure/race.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace lw::measure {
namespace {

/// Simulated times: 3% of jitter, a drift, and now and then a run that takes three times as long.
class NoisyMachine {
 public:
  TimedRun kernel(double seconds) {
    return [this, seconds] {
      ++runs_;
      const double drift = 1.3 + (0.3 * std::sin(runs_ / 100.0));
      return seconds * drift * jitter_(random_) * (random_() % 20 == 0 ? 3 : 1);
    };
  }

  int wins_in_a_thousand(double speedup) {
    int wins = 0;
    for (int round = 0; round < 1000; ++round) {
      wins += race(kernel(speedup), kernel(1)).verdict == Measurement::Verdict::Faster ? 1 : 0;
    }
    return wins;
  }

  [[nodiscard]] int runs() const { return runs_; }

 private:
  std::mt19937_64 random_{1};
  std::lognormal_distribution<double> jitter_{0, 0.03};
  int runs_ = 0;
};

TEST(Race, NoiseAloneSeldomWins) {
  EXPECT_LE(NoisyMachine().wins_in_a_thousand(1), 5);
  EXPECT_EQ(NoisyMachine().wins_in_a_thousand(0.97), 0);
}

TEST(Race, ARealGainUsuallyWins) { EXPECT_GE(NoisyMachine().wins_in_a_thousand(1.08), 850); }

TEST(Race, ALoserCostsFewRuns) {
  NoisyMachine machine;
  machine.wins_in_a_thousand(0.5);
  EXPECT_LT(machine.runs(), 2500);
}

TEST(Race, TheSpeedupComesFromFreshRounds) {
  int runs = 0;
  const Measurement result = race([] { return 4.0; }, [&] { return ++runs <= 5 ? 0.1 : 2.0; });
  EXPECT_EQ(result.verdict, Measurement::Verdict::Faster);
  EXPECT_EQ(result.seconds, 2);
  EXPECT_EQ(result.incumbent_seconds, 4);
}

}  // namespace
}  // namespace lw::measure
