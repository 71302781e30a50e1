#include "autotune/space.h"

#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <set>

#include "base/error_text.h"

namespace lw::autotune {
namespace {

using testing::UnorderedElementsAre;
using Values = std::span<const std::int64_t>;

Parameter up_to(std::string name, std::int64_t last) {
  Parameter parameter{std::move(name), std::vector<std::int64_t>(last)};
  std::iota(parameter.values.begin(), parameter.values.end(), 1);
  return parameter;
}

Constraint product_at_most(const std::string& a, const std::string& b, std::int64_t limit) {
  return {
      a + " * " + b + " <= " + std::to_string(limit), {a, b}, [=](Values v) { return v[0] * v[1] <= limit; }};
}

TEST(Space, WithoutParametersHasOnePoint) {
  const Space space;
  EXPECT_EQ(space.size(), 1);
  EXPECT_TRUE(space.contains(space.at(0)));
  EXPECT_TRUE(space.neighbours({}).empty());
}

TEST(Space, AgreesWithFilteringTheWholeProduct) {
  const Space all({up_to("a", 4), up_to("b", 3), up_to("c", 5), up_to("d", 2), up_to("e", 3)});
  ASSERT_EQ(all.size(), 360);
  std::mt19937_64 random(1);
  for (int round = 0; round < 30; ++round) {
    std::vector<Constraint> constraints;
    constraints.reserve(round % 5);
    for (int count = 0; count < round % 5; ++count) {
      constraints.push_back(product_at_most(all.parameters()[random() % 5].name,
                                            all.parameters()[random() % 5].name,
                                            1 + static_cast<std::int64_t>(random() % 8)));
    }
    const Space space(all.parameters(), constraints);
    std::set<Configuration> expected;
    for (std::uint64_t index = 0; index < all.size(); ++index) {
      const Configuration point = all.at(index);
      const bool valid = std::ranges::all_of(constraints, [&](const Constraint& rule) {
        return rule.holds(
            Configuration{point[rule.parameters[0][0] - 'a'], point[rule.parameters[1][0] - 'a']});
      });
      ASSERT_EQ(space.contains(point), valid) << "round " << round;
      if (valid) expected.insert(point);
    }
    ASSERT_EQ(space.size(), expected.size());
    std::set<Configuration> listed;
    for (std::uint64_t index = 0; index < space.size(); ++index) listed.insert(space.at(index));
    EXPECT_EQ(listed, expected);
    for (const Configuration& near : space.neighbours(space.sample(random)))
      EXPECT_TRUE(expected.contains(near));
  }
}

TEST(Space, DoesNotEnumerateTheProductOfIndependentGroups) {
  int calls = 0;
  std::vector<Parameter> parameters;
  std::vector<Constraint> constraints;
  for (const std::string name : {"a", "b", "c", "d", "e", "f"}) {
    parameters.push_back(up_to(name, 100));
    constraints.push_back({"even", {name}, [&](Values v) { return ++calls > 0 && v[0] % 2 == 0; }});
  }
  EXPECT_EQ(Space(parameters, constraints).size(), 15'625'000'000);
  EXPECT_EQ(calls, 600);
}

TEST(Space, SamplesUniformlyFromALopsidedTree) {
  const Space space({up_to("a", 6), up_to("b", 6)}, {product_at_most("a", "b", 6)});
  ASSERT_EQ(space.size(), 14);
  std::mt19937_64 random(1);
  std::map<Configuration, int> counts;
  for (int draw = 0; draw < 14'000; ++draw) ++counts[space.sample(random)];
  EXPECT_EQ(counts.size(), 14);
  for (const auto& [point, count] : counts) EXPECT_NEAR(count, 1000, 150);
}

TEST(Space, TiedParametersGiveWayToAMove) {
  const Space space({up_to("rows", 8), {"free", {4, 16}}, up_to("vectors", 4)},
                    {product_at_most("rows", "vectors", 12)});
  EXPECT_THAT(space.neighbours({6, 4, 2}),
              UnorderedElementsAre(Configuration{5, 4, 2}, Configuration{7, 4, 1}, Configuration{6, 16, 2},
                                   Configuration{6, 4, 1}, Configuration{4, 4, 3}));
}

TEST(Space, AMoveStepsOverValuesThatAreNeverValid) {
  const Space space({up_to("a", 12)}, {{"divides 12", {"a"}, [](Values v) { return 12 % v[0] == 0; }}});
  EXPECT_THAT(space.neighbours({6}), UnorderedElementsAre(Configuration{4}, Configuration{12}));
  EXPECT_FALSE(space.contains({13}));
  EXPECT_FALSE(space.contains({6, 6}));
}

TEST(Space, NamesWhatMakesItEmpty) {
  const Constraint large{"a >= 3", {"a"}, [](Values v) { return v[0] >= 3; }};
  EXPECT_EQ(error_text(
                [&] { return Space({up_to("a", 4), up_to("b", 4)}, {product_at_most("a", "b", 2), large}); }),
            "the space is empty: no configuration meets the constraint 'a * b <= 2'");
  EXPECT_EQ(error_text([] { return Space({up_to("a", 0)}); }),
            "the space is empty: the parameter 'a' has no values");
}

TEST(Space, RefusesAMalformedDescription) {
  EXPECT_EQ(error_text([] { return Space({up_to("a", 2), up_to("a", 3)}); }), "two parameters are named 'a'");
  EXPECT_EQ(error_text([] { return Space({{"a", {1, 2, 1}}}); }), "the parameter 'a' has the value 1 twice");
  EXPECT_EQ(error_text([] { return Space({up_to("a", 2)}, {product_at_most("a", "b", 2)}); }),
            "the constraint 'a * b <= 2' names 'b', which is not a parameter");
  std::vector<Parameter> bits(64);
  for (size_t bit = 0; bit < bits.size(); ++bit) bits[bit] = up_to(std::to_string(bit), 2);
  EXPECT_EQ(error_text([&] { return Space(bits); }), "the space has 2^64 configurations or more");
}

}  // namespace
}  // namespace lw::autotune
