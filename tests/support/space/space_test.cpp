#include "loopwright/autotune/space.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "support/base/error_text.h"

namespace lw::space {
namespace {

using lw::error_text;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;
using Values = std::span<const Value>;

Parameter up_to(std::string name, std::int64_t last) { return {std::move(name), Range::interval(1, last)}; }

std::vector<std::string> texts_of(const Space& space, const std::vector<Point>& points) {
  std::vector<std::string> texts;
  texts.reserve(points.size());
  for (const Point& point : points) texts.push_back(space.configuration(point).text());
  return texts;
}

std::vector<std::string> texts_of(const Range& range) {
  std::vector<std::string> texts(range.size());
  for (std::int64_t i = 0; i < range.size(); ++i) texts[i] = range[i].text();
  return texts;
}

TEST(Range, ListsItsValuesOnceAndInOrder) {
  EXPECT_THAT(texts_of(Range::interval(7, 0, -3)), ElementsAre("7", "4", "1"));
  EXPECT_THAT(texts_of(Range::interval(1, 3, 1, [](std::int64_t i) { return 1 << i; })),
              ElementsAre("2", "4", "8"));
  EXPECT_THAT(texts_of(Range::real_interval(0, 1, 0.5)), ElementsAre("0.0", "0.5", "1.0"));
  EXPECT_EQ(Range::real_interval(0, 0.3, 0.1).size(), 3);
  EXPECT_THAT(texts_of(Range::set({2, "x", true, 2, 2.0})), ElementsAre("2", "x", "True", "2.0"));
  EXPECT_EQ(Range::interval(INT64_MIN, INT64_MAX, INT64_MAX).position_of(INT64_MAX - 1), 2);
  EXPECT_THAT(error_text([] { return Range::interval(1, 5, 0); }), HasSubstr("a step of 0"));
  EXPECT_THAT(error_text([] { return Range::interval(INT64_MIN, INT64_MAX); }), HasSubstr("limit of 2^62"));
  EXPECT_THAT(error_text([] { return Range::real_interval(0, 1, 1e-12); }), HasSubstr("limit of 4194304"));
}

TEST(Space, WithoutParametersHasOnePoint) {
  const Space space;
  EXPECT_EQ(space.size(), 1);
  EXPECT_TRUE(space.contains(space.at(0)));
  EXPECT_TRUE(space.neighbours({}).empty());
}

TEST(Space, DoesNotEnumerateTheProductOfIndependentGroups) {
  int calls = 0;
  std::vector<Parameter> parameters;
  std::vector<Constraint> constraints;
  for (const std::string name : {"a", "b", "c", "d", "e", "f"}) {
    parameters.push_back(up_to(name, 100));
    constraints.emplace_back("even", std::vector{name},
                             [&](Values v) { return ++calls > 0 && v[0].integer() % 2 == 0; });
  }
  EXPECT_EQ(Space(parameters, constraints).size(), 15'625'000'000);
  EXPECT_EQ(calls, 600);
}

TEST(Space, ListsDivisorsOfRangesTooLongToTry) {
  constexpr std::int64_t kN = std::int64_t{1} << 40;
  const std::vector<Parameter> both{up_to("LS", kN), up_to("WPT", kN)};
  for (const std::string form :
       {"N % WPT == 0 and (N / WPT) % LS == 0", "N % (LS * WPT) == 0", "not N / WPT % LS"}) {
    std::string text;
    for (const char c : form) text += c == 'N' ? "2**40" : std::string(1, c);
    EXPECT_EQ(Space(both, {text}).size(), 41 * 42 / 2) << form;
  }
  EXPECT_EQ(Space(both, {"LS * WPT == 10**12"}).size(), 13 * 13);
  EXPECT_EQ(Space(both, {"LS <= 100000", "WPT < LS"}).size(), 4'999'950'000);
  EXPECT_EQ(Space(both, {"2**62 % LS == 0", "WPT <= 2**60"}).size(), 41 * kN);
  EXPECT_EQ(Space(both, {"LS * WPT <= 6"}).size(), 14);
  EXPECT_EQ(Space(both, {"LS % 2**30 == 0", "WPT == LS"}).size(), 1024);
}

TEST(Space, AnEarlierTermGuardsALaterOne) {
  const std::vector<Parameter> small{{"a", Range::set({0, 1, 2, 4})}, up_to("b", 4)};
  EXPECT_EQ(Space(small, {"b <= a and log2(a) >= 1"}).size(), 6);
  EXPECT_EQ(Space(small, {"b <= a and b <= log2(a)"}).size(), 3);
  EXPECT_EQ(Space(small, {"a < b < 4 and [4, 8, 16][a] > 4"}).size(), 3);
  EXPECT_EQ(Space({up_to("a", 64), up_to("b", 64)}, {"a + b <= 20 and 2**a <= 4"}).size(), 19 + 18);
}

TEST(Space, APredicateGetsOnlyValuesThatMetEarlierConstraints) {
  const Constraint divides("a divides b", {"a", "b"}, [](Values v) {
    EXPECT_NE(v[0].integer(), 0);
    return v[1].integer() % std::max<std::int64_t>(v[0].integer(), 1) == 0;
  });
  const Space space({up_to("m", 65), up_to("n", 65), {"a", Range::interval(0, 4)}, up_to("b", 4)},
                    {"a * m >= n", divides});
  EXPECT_EQ(space.size(), 22'264);
}

TEST(Space, NumbersOutOfRangeAreRefused) {
  EXPECT_THAT(error_text([] { return Value(UINT64_MAX); }), HasSubstr("64 bits"));
  EXPECT_THAT(error_text([] { return Space().at(-1); }), HasSubstr("'-1' is not a natural number"));
}

TEST(Space, CountsAndSamplesPastTwoToThe64) {
  // No two neighbours are both 1: one group, whose size is a Fibonacci number.
  std::vector<Parameter> bits;
  std::vector<Constraint> constraints;
  for (int i = 0; i < 198; ++i) {
    bits.push_back({fmt::format("b{}", i), Range::interval(0, 1)});
    if (i > 0) constraints.emplace_back(fmt::format("b{} + b{} <= 1", i - 1, i));
  }
  bits.push_back(up_to("free", 1'000'000'000'000));
  const Space space(bits, constraints);
  EXPECT_EQ(space.size().text(), "280571172992510140037611932413038677189525000000000000");
  const Count last = Count::parse("280571172992510140037611932413038677189524999999999999");
  EXPECT_EQ(space.index_of(space.at(last)), last);

  std::mt19937_64 random(1);
  std::array<int, 4> quarters{};
  int ending_in_one = 0;
  for (int draw = 0; draw < 2000; ++draw) {
    const Point point = space.sample(random);
    const Count index = space.index_of(point);
    ASSERT_EQ(space.at(index), point);
    ++quarters.at(static_cast<size_t>(4 * index.approximate() / space.size().approximate()));
    ending_in_one += static_cast<int>(point[197]);
  }
  for (const int count : quarters) EXPECT_NEAR(count, 500, 70);
  EXPECT_NEAR(ending_in_one, 2000 * 0.382, 70);
}

TEST(Space, SamplesUniformlyFromALopsidedTree) {
  const Space space({up_to("a", 6), up_to("b", 6)}, {"a * b <= 6"});
  std::mt19937_64 random(1);
  std::map<Point, int> counts;
  for (int draw = 0; draw < 14'000; ++draw) ++counts[space.sample(random)];
  EXPECT_EQ(counts.size(), 14);
  for (const auto& [point, count] : counts) EXPECT_NEAR(count, 1000, 150);
}

TEST(Space, GivesEachValueItsShareOfTheCube) {
  const Space space({up_to("a", 6), up_to("b", 6), up_to("free", 10)}, {"a * b <= 6"});
  EXPECT_EQ(space.at_coordinates(std::vector{6.0 / 14, 1.0, 0.1}), (Point{0, 5, 0}));
  EXPECT_EQ(space.at_coordinates(std::vector{6.1 / 14, 7.0, -1.0}), (Point{1, 2, 0}));
}

TEST(Space, TiedParametersGiveWayToAMove) {
  const Space space({up_to("r", 8), {"free", Range::set({4, 16})}, up_to("v", 4)}, {"r * v <= 12"});
  EXPECT_THAT(
      texts_of(space, space.neighbours({5, 0, 1})),
      UnorderedElementsAre("r = 5, free = 4, v = 2", "r = 7, free = 4, v = 1", "r = 6, free = 16, v = 2",
                           "r = 6, free = 4, v = 1", "r = 4, free = 4, v = 3"));
  EXPECT_EQ(space.configuration(space.nearest({5, 9, 2})).text(), "r = 6, free = 16, v = 2");
  EXPECT_EQ(space.configuration(space.nearest({5, 0, 2}, 2)).text(), "r = 4, free = 4, v = 3");
}

TEST(Space, AMoveStepsOverValuesThatAreNeverValid) {
  const Space space({up_to("a", 12)}, {"12 % a == 0"});
  EXPECT_THAT(texts_of(space, space.neighbours({5})), ElementsAre("a = 4", "a = 12"));
  EXPECT_FALSE(space.contains({12}));
  EXPECT_FALSE(space.contains({5, 5}));
}

TEST(Space, NamesWhatMakesItEmpty) {
  const auto refusal = [](const std::vector<Constraint>& constraints) {
    return error_text([&] { return Space({up_to("a", 8), up_to("b", 4)}, constraints); });
  };
  const std::string empty = "the space is empty: no configuration meets the constraint ";
  EXPECT_EQ(refusal({"a > 2", "a + b < 4", "b < 3"}), empty + "'a + b < 4'");
  EXPECT_EQ(refusal({"b > 1", "a > 1 and 11 % a == 0"}), empty + "'a > 1 and 11 % a == 0'");
  EXPECT_EQ(refusal({"a > 9", "a % 2 == 0"}), empty + "'a > 9'");
  EXPECT_EQ(refusal({"a % 2 == 0", "8 % a == 0", "a * b > 99", "b < 3"}), empty + "'a * b > 99'");
  EXPECT_EQ(refusal({"1 > 2"}), empty + "'1 > 2'");
  EXPECT_EQ(error_text([] { return Space({up_to("a", 0)}); }),
            "the space is empty: the parameter 'a' has no values");
}

TEST(Space, RefusesAMalformedDescription) {
  EXPECT_EQ(error_text([] { return Space({up_to("a", 2), up_to("a", 3)}); }), "two parameters are named 'a'");
  EXPECT_EQ(error_text([] { return Space({up_to("a", 2)}, {"a * b <= 2"}); }),
            "the constraint 'a * b <= 2' names 'b', which is not a parameter");
  EXPECT_THAT(
      error_text([] { return Space({{"a", Range::set({"x"})}, up_to("b", 2)}, {"a - 1 > 0", "b > 1"}); }),
      HasSubstr("in the constraint 'a - 1 > 0': "));
}

TEST(Space, RefusesTooMuchWorkBeforeDoingIt) {
  int calls = 0;
  const Constraint any("any", {"a", "b"}, [&](Values) { return ++calls > 0; });
  EXPECT_THAT(error_text([&] { return Space({up_to("a", 40'000), up_to("b", 40'000)}, {any}); }),
              HasSubstr("at the parameter 'b', the group tied to it needs 1.6e+09 tests"));
  EXPECT_EQ(calls, 0);
}

}  // namespace
}  // namespace lw::space
