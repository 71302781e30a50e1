#include <algorithm>
#include <cmath>

#include "tuning_fixtures.h"

namespace loopwright::autotune {
namespace {

using namespace fixtures;
using testing::HasSubstr;

class EveryTechnique : public testing::TestWithParam<std::string> {};

TEST_P(EveryTechnique, ExhaustsSmallSpaces) {
  const Space divisors({{"X", Range::interval(1, 48)}, {"Y", Range::interval(1, 48)}},
                       {"48 % X == 0", "X % Y == 0"});
  const Space words({{"W", Range::set({"a", "b", 3, 0.5})}});
  const auto flat = [](const Configuration&) { return 0.0; };
  const auto failing = [](const Configuration&) { return Outcome(Failure::Compile, ""); };
  for (const Space& space : {Space(), grid(1, 1), words, divisors}) {
    EXPECT_EQ(Count(distinct_points(Tuner(space, with(GetParam())).tune(flat))), space.size());
    EXPECT_EQ(Count(Tuner(space, with(GetParam())).tune(failing).evaluations.size()), space.size());
  }
}

TEST_P(EveryTechnique, DependsOnlyOnTheSeedAndTheOrderOfCosts) {
  const auto path = [&](std::uint64_t seed, const CostFunction& cost) {
    return points_of(Tuner(grid(30, 30), with(GetParam(), seed)).tune(cost, until::evaluations(40)));
  };
  const auto rescaled = [](const Configuration& c) { return 1e200 * (bowl(c).cost[0] - 100); };
  EXPECT_EQ(path(1, bowl), path(1, rescaled));
  EXPECT_EQ(path(1, bowl) == path(2, bowl), GetParam() == "exhaustive");
}

TEST_P(EveryTechnique, WorksPast64Bits) {
  Tuner tuner(grid(1LL << 61, 1LL << 61), with(GetParam()));
  EXPECT_EQ(distinct_points(tuner.tune(bowl, until::evaluations(40))), 40);
}

std::string test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Techniques, EveryTechnique, testing::ValuesIn(technique_names()), test_name);

TEST(Techniques, BeatRandomSearchOnASlopeWithHoles) {
  const Range range = Range::interval(1, 30);
  const Space space({{"X", range}, {"Y", range}, {"Z", range}, {"W", range}});
  const auto cost = [](const Configuration& c) -> Outcome {
    if ((c["X"].integer() + 3 * c["Z"].integer()) % 11 == 0) return {Failure::Run, "a hole"};
    return bowl(c).cost[0] + std::pow(c["Z"].number() - 20, 2) + std::pow(c["W"].number() - 14, 2);
  };
  const auto total = [&](const std::string& name) {
    double sum = 0;
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      sum += Tuner(space, with(name, seed)).tune(cost, until::evaluations(300)).best()->outcome.cost[0];
    }
    return sum;
  };
  const double random = total("random");
  for (const std::string& name : technique_names()) {
    if (name == "random" || name == "exhaustive") continue;
    EXPECT_LT(total(name), random) << name;
  }
}

/// Proposes X = 1, 2, ... at a fixed Y.
class Sweep final : public Technique {
 public:
  explicit Sweep(std::int64_t y) : y_(y) {}

  void start(const History&, std::uint64_t) override {}
  Point propose() override { return {steps++, y_}; }
  void report(const Point& point, const Outcome&) override { EXPECT_EQ(point[1], y_); }

  std::int64_t steps = 0;

 private:
  std::int64_t y_;
};

TEST(Techniques, RoundRobinTakesTurnsAndTheBanditBacksTheWinner) {
  const auto winners_steps = [](const auto& combine) {
    const auto winner = std::make_shared<Sweep>(1);
    Tuner(grid(100, 2), {.technique = combine({std::make_shared<Sweep>(0), winner})})
        .tune([](const Configuration& c) { return c["Y"] == 2 ? -c["X"].number() : 0; },
              until::evaluations(100));
    return winner->steps;
  };
  using Members = std::vector<std::shared_ptr<Technique>>;
  EXPECT_EQ(winners_steps(round_robin), 50);
  EXPECT_GT(winners_steps([](Members members) { return auc_bandit(std::move(members), 0.05, 20); }), 85);
}

TEST(Techniques, RefuseBadArguments) {
  EXPECT_THAT(refusal_of([] { make_technique("anneal"); }), HasSubstr("simulated-annealing"));
  EXPECT_THAT(refusal_of([] { round_robin({}); }), HasSubstr("at least one"));
  EXPECT_THAT(refusal_of([] { auc_bandit({make_technique("random")}, 0.05, 0); }), HasSubstr("window"));
}

}  // namespace
}  // namespace loopwright::autotune
