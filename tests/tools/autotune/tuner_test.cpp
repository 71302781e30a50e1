#include <cmath>
#include <future>

#include "tuning_fixtures.h"

namespace loopwright::autotune {
namespace {

using namespace fixtures;
using testing::HasSubstr;

TEST(Tuner, ExhaustsTheSpaceThoughATechniqueRepeatsItself) {
  const auto stubborn = std::make_shared<Stubborn>(Point{0, 0});
  Tuner tuner(grid(10, 10), {.technique = stubborn});
  const History& history = tuner.tune(bowl, until::evaluations(1000));
  EXPECT_EQ(history.evaluations.size(), 100);
  EXPECT_EQ(distinct_points(history), 100);
  EXPECT_EQ(history.best()->configuration.text(), "X = 7, Y = 3");
  EXPECT_EQ(stubborn->proposals, stubborn->reports);
  EXPECT_FALSE(tuner.step(bowl));
}

TEST(Tuner, FindsNewPointsInASpacePast64Bits) {
  Tuner tuner(grid(1LL << 40, 1LL << 40), {.technique = std::make_shared<Stubborn>(Point{0, 0})});
  EXPECT_EQ(distinct_points(tuner.tune(bowl, until::evaluations(20))), 20);
}

TEST(Tuner, RefusesAnInvalidProposal) {
  for (const Point& point : {Point{0, 10}, Point{-1, 0}, Point{0}}) {
    Tuner tuner(grid(10, 10), {.technique = std::make_shared<Stubborn>(point)});
    EXPECT_THAT(refusal_of([&] { tuner.step(bowl); }), HasSubstr("not a valid point"));
  }
}

TEST(Tuner, ComparesObjectivesInOrder) {
  Tuner tuner(grid(3, 3), with("random"));
  const History& history =
      tuner.tune([](const Configuration& c) { return Cost{c["X"].number(), -10 * c["Y"].number()}; });
  EXPECT_EQ(history.best()->outcome.cost, (Cost{1, -30}));
}

TEST(Tuner, TakesACostThatIsNotFiniteAsAFailure) {
  Tuner tuner(grid(2, 1), with("exhaustive"));
  const History& history = tuner.tune([](const Configuration& c) { return c["X"] == 1 ? NAN : -HUGE_VAL; });
  EXPECT_EQ(history.best(), nullptr);
  EXPECT_EQ(history.evaluations.at(0).outcome.message, "the cost is nan");
}

TEST(Tuner, RefusesAChangingNumberOfObjectives) {
  Tuner tuner(grid(3, 1), with("exhaustive"));
  EXPECT_THAT(refusal_of([&] { tuner.tune([](const Configuration& c) { return Cost(c["X"].integer()); }); }),
              HasSubstr("2 objectives for X = 2, Y = 1, but 1"));
  EXPECT_THAT(refusal_of([&] { tuner.step([](const Configuration&) { return Cost(); }); }),
              HasSubstr("no number"));
  EXPECT_EQ(tuner.history().evaluations.size(), 1);
}

TEST(Tuner, NamesTheConfigurationThatThrewAndGoesOn) {
  Tuner tuner(grid(5, 1), with("exhaustive"));
  try {
    tuner.tune([](const Configuration& c) { return c["X"] == 3 ? throw std::range_error("oops") : 1.0; });
    FAIL();
  } catch (const Error& error) {
    EXPECT_STREQ(error.what(), "the cost function threw for X = 3, Y = 1: oops");
    EXPECT_THROW(std::rethrow_if_nested(error), std::range_error);
  }
  EXPECT_EQ(tuner.history().evaluations.size(), 2);
  EXPECT_THROW(tuner.step([](const Configuration&) -> Outcome { throw 7; }), int);
  EXPECT_EQ(distinct_points(tuner.tune(bowl)), 5);
}

TEST(Tuner, RecordsACostFunctionThatHangs) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  Tuner tuner(grid(5, 1), {.technique = make_technique("exhaustive"), .timeout = Seconds(0.01)});
  const auto hang = [released](const Configuration&) {
    released.wait();
    return 1.0;
  };
  EXPECT_THAT(refusal_of([&] { tuner.tune(hang); }), HasSubstr("more than 0.01 s for X = 1, Y = 1"));
  EXPECT_EQ(tuner.history().evaluations.at(0).outcome.failure, Failure::Timeout);
  release.set_value();
}

TEST(Tuner, TakesAnyPositiveTimeOut) {
  EXPECT_EQ(Tuner(grid(3, 1), {.timeout = Seconds(HUGE_VAL)}).tune(bowl).valid_evaluations, 3);
  EXPECT_THAT(refusal_of([] { Tuner(grid(3, 1), {.timeout = Seconds(0)}); }), HasSubstr("over 0 seconds"));
}

TEST(Tuner, ShowsProgressAndStopsOnRequest) {
  std::vector<std::optional<double>> shares;
  Tuner tuner(grid(10, 10), {.progress = [&](const History&, std::optional<double> share) {
                shares.push_back(share);
                return shares.size() < 2;
              }});
  tuner.tune(bowl, until::evaluations(4));
  EXPECT_THAT(shares, testing::ElementsAre(0.25, 0.5));
}

}  // namespace
}  // namespace loopwright::autotune
