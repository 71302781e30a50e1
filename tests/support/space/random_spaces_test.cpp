#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <set>

#include "loopwright/autotune/space.h"
#include "support/base/error_text.h"
#include "support/space/expression/formula.h"

namespace lw::space {
namespace {

// Each form that gives a clue, and near misses. {0} to {2} are parameters, {3} is a number.
constexpr std::array kForms{"{3} % {0} == 0",           "{0} % {1} == 0",
                            "0 == {0} % {3}",           "not {1} % {0}",
                            "({3} / {0}) % {1} == 0",   "({0} // {1}) % {2} == 0",
                            "{0} / {1} / {2} % 2 == 0", "{3} % ({0} * {1}) == 0",
                            "{0} * {1} * {2} == {3}",   "{0} * {1} <= {3}",
                            "{3} > {0} * {1} * {2}",    "{0} * {3} >= {1}",
                            "{0} * {1} > {3} / 2",      "{0} == {1} + {3}",
                            "{0} < {1} <= {2}",         "{0} != {1}",
                            "{0} % {1} == 1",           "{0} == 1 or {0} % {1} == 0",
                            "({0} / 2) % {1} == 0",     "{0} % ({3} / 2) == 0",
                            "{0} * ({1} - {2}) == {3}"};

class RandomSpace {
 public:
  explicit RandomSpace(int seed) : random_(seed) {
    for (const std::string& name : names) parameters.push_back({name, range()});
    for (std::int64_t count = between(1, 3); count > 0; --count) {
      const auto name = [&] { return names[between(0, 3)]; };
      texts.push_back(fmt::format(fmt::runtime(kForms.at(between(0, kForms.size() - 1))), name(), name(),
                                  name(), fmt::format("({})", between(-6, 24))));
    }
  }

  const std::vector<std::string> names{"a", "b", "c", "d"};
  std::vector<Parameter> parameters;
  std::vector<std::string> texts;

 private:
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution<std::int64_t>(low, high)(random_);
  }

  Range range() {
    switch (between(0, 6)) {
      case 0: return Range::interval(between(-4, 1), between(2, 4));
      case 1: return Range::interval(between(4, 12), between(-6, 2), -between(2, 3));
      case 2: return Range::interval(between(-3, 3), 14, between(2, 4));
      case 3: return Range::set({between(-2, 9), between(1, 9), between(1, 12)});
      case 4: return Range::set({0.5, 2.0, 3, true});
      default: return Range::interval(1, between(1, 8));
    }
  }

  std::mt19937_64 random_;
};

std::set<Point> by_brute_force(const RandomSpace& given) {
  std::vector<Formula> formulas;
  formulas.reserve(given.texts.size());
  for (const std::string& text : given.texts) formulas.emplace_back(parse_expression(text), given.names);
  const Space all(given.parameters);
  std::set<Point> valid;
  for (std::uint64_t index = 0; index < all.size(); ++index) {
    const Configuration each = all.configuration(all.at(index));
    if (std::ranges::all_of(formulas, [&](const Formula& formula) { return formula.holds(each.values()); })) {
      valid.insert(each.point());
    }
  }
  return valid;
}

std::int64_t distance(const Point& a, const Point& b) {
  std::int64_t sum = 0;
  for (size_t i = 0; i < a.size(); ++i) sum += std::abs(a[i] - b[i]);
  return sum;
}

void check(const Space& space, const std::set<Point>& valid) {
  ASSERT_EQ(space.size(), valid.size());
  for (std::uint64_t index = 0; index < valid.size(); index += 1 + (valid.size() / 50)) {
    const Point point = space.at(index);
    ASSERT_TRUE(valid.contains(point));
    ASSERT_EQ(space.index_of(point), index);
    ASSERT_EQ(space.at_coordinates(space.coordinates_of(point)), point);
  }
  std::mt19937_64 random(1);
  for (const Point& neighbour : space.neighbours(space.sample(random)))
    EXPECT_TRUE(valid.contains(neighbour));
  const Point wanted = Space(space.parameters()).sample(random);
  const auto strays = [&](const Point& point) { return distance(point, wanted); };
  EXPECT_EQ(space.contains(wanted), valid.contains(wanted));
  EXPECT_TRUE(valid.contains(space.nearest(wanted)));
  EXPECT_EQ(strays(space.nearest(wanted)), strays(std::ranges::min(valid, {}, strays)));
}

TEST(RandomSpaces, AgreeWithBruteForce) {
  for (int seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    const RandomSpace given(seed);
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, fmt::join(given.texts, "; ")));
    const std::set<Point> valid = by_brute_force(given);
    const auto build = [&] { return Space(given.parameters, {given.texts.begin(), given.texts.end()}); };
    if (valid.empty()) {
      EXPECT_THAT(lw::error_text(build), testing::StartsWith("the space is empty"));
    } else {
      check(build(), valid);
    }
  }
}

}  // namespace
}  // namespace lw::space
