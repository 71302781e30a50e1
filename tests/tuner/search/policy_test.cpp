#include "tuner/search/policy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "frontend/lang/parse.h"
#include "tuner/search/breeding.h"

namespace lw::search {
namespace {

using Point = TaskSpace::Point;
using Cost = std::function<double(const Point&)>;

/// A sketch without steps whose holes each run from 0 to `size` - 1, and which suggests the origin.
rules::DerivedSketch grid(size_t holes, int64_t size) {
  std::vector<autotune::Parameter> parameters(holes, {"", autotune::Range::interval(0, size - 1)});
  for (size_t hole = 0; hole < holes; ++hole) parameters[hole].name = std::to_string(hole);
  return {.sketch = {.space = autotune::Space(parameters)}, .suggested = autotune::Point(holes, 0)};
}

/// Believes a cost; without one it is uninformed.
class Believer final : public Ranker {
 public:
  explicit Believer(Cost cost = {}) : cost_(std::move(cost)) {}

  [[nodiscard]] bool is_informed() const override { return static_cast<bool>(cost_); }
  std::vector<RatedPoint> rate(std::span<const Point> points) override {
    std::vector<RatedPoint> rated;
    for (const Point& point : points) rated.push_back({point, static_cast<float>(1 / cost_(point))});
    return rated;
  }

 private:
  Cost cost_;
};

/// The points measured, in rounds of eight. The last `finishing` trials finish.
std::vector<Point> search(const TaskSpace& space, Believer ranker, const SearchMethod& method,
                          const Cost& cost, size_t trials, size_t finishing = 0) {
  Policy policy(space, ranker, method, 1);
  std::vector<Point> measured;
  while (measured.size() < trials) {
    if (measured.size() % 8 == 0) {
      policy.plan(8,
                  measured.size() + finishing < trials ? Policy::Phase::Searching : Policy::Phase::Finishing);
    }
    const std::optional<Point> point = policy.propose();
    if (!point) break;
    policy.observe(*point, 1 / cost(*point));
    measured.push_back(*point);
  }
  return measured;
}

/// Least, at 50, where every hole of the second sketch is 3.
double bowl(const Point& point) {
  double cost = point.sketch == 1 ? 50 : 55;
  for (const int64_t hole : point.holes) cost += static_cast<double>(std::abs(hole - 3));
  return cost;
}

double least_cost(const std::vector<Point>& points) { return bowl(std::ranges::min(points, {}, bowl)); }

TEST(Policy, StartsWithTheSuggestionsAndVisitsEveryPointOnce) {
  const TaskSpace space({{grid(2, 9), grid(0, 0)}, {grid(1, 5)}});
  for (const Cost& belief : {Cost(), Cost(bowl)}) {
    const std::vector<Point> measured = search(space, Believer(belief), {}, bowl, 1000);
    ASSERT_EQ(measured.size(), 81 + 1 + 5);
    EXPECT_EQ(std::set(measured.begin(), measured.end()).size(), measured.size());
    for (size_t sketch = 0; sketch < 3; ++sketch) EXPECT_EQ(measured[sketch], space.suggested(sketch));
  }
}

TEST(Policy, CanWithholdTheSuggestions) {
  const TaskSpace space({{grid(6, 10), grid(6, 10)}});
  for (const Point& point : search(space, Believer(), {.suggestions = false}, bowl, 16)) {
    EXPECT_NE(point, space.suggested(point.sketch));
  }
}

TEST(Policy, EvolutionFindsAPeakThatRankedSamplesMiss) {
  const TaskSpace space({{grid(8, 10), grid(8, 10)}});
  EXPECT_EQ(least_cost(search(space, Believer(bowl), {.descent = false}, bowl, 96)), 50);
  EXPECT_GT(least_cost(search(space, Believer(bowl), {.evolution = false, .descent = false}, bowl, 96)), 52);
}

TEST(Policy, BeatsSamplingWithoutAModel) {
  const TaskSpace space({{grid(8, 10), grid(8, 10)}});
  EXPECT_LT(least_cost(search(space, Believer(), {.suggestions = false}, bowl, 400)),
            least_cost(search(space, Believer(), {.suggestions = false, .evolution = false, .descent = false},
                              bowl, 400)));
}

TEST(Policy, DescentCorrectsAModelThatIsWrong) {
  const TaskSpace space({{grid(5, 10), grid(5, 10)}});
  const auto beside = [](Point point) {
    for (int64_t& hole : point.holes) hole -= 2;
    return bowl(point);
  };
  EXPECT_EQ(least_cost(search(space, Believer(beside), {}, bowl, 160, 96)), 50);
  EXPECT_GT(least_cost(search(space, Believer(beside), {.descent = false}, bowl, 160, 96)), 50);
}

TEST(Policy, KeepsItsTrialsApart) {
  const TaskSpace space({{grid(15, 10)}});
  const std::vector<Point> measured = search(space, Believer(bowl), {.descent = false}, bowl, 48);
  int apart = 0;
  for (auto point = measured.begin(); point != measured.end(); ++point) {
    const auto is_near = [&](const Point& earlier) { return distance_between(*point, earlier) < 5; };
    if (std::none_of(measured.begin(), point, is_near)) ++apart;
  }
  // Only six are random samples.
  EXPECT_GT(apart, 18);
}

TEST(Policy, FollowsTheCycleModelToASketchThatTheRankerScorns) {
  const auto trials_of_second = [](double estimated_cycles) {
    std::vector sketches{grid(6, 10), grid(6, 10)};
    sketches[0].estimated_cycles = 100;
    sketches[1].estimated_cycles = estimated_cycles;
    const auto biased = [](const Point& point) { return bowl(point) * (point.sketch == 0 ? 1 : 100); };
    const auto true_cost = [](const Point& point) { return bowl(point) + (point.sketch == 0 ? 0 : 30); };
    const TaskSpace space({sketches});
    return std::ranges::count(search(space, Believer(biased), {}, true_cost, 64), 1, &Point::sketch);
  };
  EXPECT_GT(trials_of_second(50), trials_of_second(200) + 16);
}

TEST(Policy, StarvesNoSketch) {
  const TaskSpace space({{grid(6, 10), grid(6, 10), grid(6, 10)}});
  const auto biased = [](const Point& point) { return bowl(point) * (point.sketch == 1 ? 1 : 100); };
  const std::vector<Point> measured = search(space, Believer(biased), {}, biased, 160);
  EXPECT_GT(std::ranges::count(measured, 1, &Point::sketch), 80);
  for (const size_t sketch : {0, 2}) EXPECT_GE(std::ranges::count(measured, sketch, &Point::sketch), 7);
}

TEST(Breeding, KeepsThePointsOfDerivedSketchesValidAndReachesEveryHole) {
  const Computation computation = lang::parse_computation(
      "input A: f32[96, 200]\nconst B: f32[200, 72]\nC[i < 96, j < 72] = sum(k < 200) A[i, k] * B[k, j]\n"
      "output D[i < 96, j < 72] = max(C[i, j], 0)");
  const TaskSpace space(
      {rules::derive_sketches(computation, {.isa = "avx2", .vector_bytes = 32, .threads = 2})});
  std::mt19937_64 random(1);
  std::vector<std::set<size_t>> changed(space.sketches());
  for (int child = 0; child < 1000; ++child) {
    const Point parent = space.sample(random);
    const Point mutant = mutate(space, parent, random);
    for (const Point& point : {mutant, cross(space, parent, space.sample(random), random)}) {
      ASSERT_EQ(point.sketch, parent.sketch);
      ASSERT_TRUE(space.holes_of(point.sketch).contains(point.holes));
    }
    for (size_t hole = 0; hole < parent.holes.size(); ++hole) {
      if (mutant.holes[hole] != parent.holes[hole]) changed[parent.sketch].insert(hole);
    }
  }
  for (size_t sketch = 0; sketch < space.sketches(); ++sketch) {
    EXPECT_EQ(changed[sketch].size(), space.roles_of(sketch).size());
  }
}

TEST(Breeding, MovesFactorsBetweenTheLevelsOfALoop) {
  const std::vector<int64_t> sizes{1, 2, 4, 8, 16};
  const rules::HoleRole level{rules::HoleRole::Kind::Tile, "C", "C.i"};
  const TaskSpace space(
      {{{.sketch = {.space = autotune::Space({make_hole("outer", sizes), make_hole("inner", sizes)})},
         .suggested = {2, 2},
         .roles = {level, level}}}});
  std::mt19937_64 random(1);
  std::set<std::vector<int64_t>> moves;
  for (int child = 0; child < 200; ++child) {
    const std::vector<int64_t> values = space.values_at(mutate(space, space.suggested(0), random));
    if (values[0] != 4 && values[1] != 4) moves.insert(values);
  }
  EXPECT_EQ(moves, (std::set<std::vector<int64_t>>{{1, 16}, {2, 8}, {8, 2}, {16, 1}}));
}

TEST(Breeding, CrossoverTakesWholeStagesAlsoFromAnotherSketch) {
  rules::DerivedSketch stages = grid(4, 10);
  stages.roles = {{.stage = "A"}, {.stage = "B"}, {.stage = "A"}, {.stage = "B"}};
  const TaskSpace space({{stages, grid(3, 10)}});
  const auto children_with = [&](const Point& donor) {
    std::mt19937_64 random(1);
    std::set<autotune::Point> children;
    for (int child = 0; child < 20; ++child)
      children.insert(cross(space, {0, {1, 2, 3, 4}}, donor, random).holes);
    return children;
  };
  EXPECT_EQ(children_with({0, {5, 6, 7, 8}}), (std::set<autotune::Point>{{5, 2, 7, 4}, {1, 6, 3, 8}}));
  EXPECT_EQ(children_with({1, {5, 6, 7}}), (std::set<autotune::Point>{{5, 2, 7, 4}, {1, 6, 3, 4}}));
}

}  // namespace
}  // namespace lw::search
