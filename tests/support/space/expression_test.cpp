#include <gmock/gmock.h>

#include <array>

#include "loopwright/error.h"
#include "support/space/expression/formula.h"

namespace lw::space {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::array<std::string, 4> kNames{"a", "b", "x", "s"};
const std::array<Value, 4> kValues{12, -5, 2.5, "ab"};

Formula formula(const std::string& text) { return {parse_expression(text), kNames}; }

std::string error_of(const std::string& text) {
  try {
    std::ignore = formula(text).holds(kValues);
  } catch (const loopwright::Error& error) {
    return error.what();
  }
  return "no error";
}

std::string repeat(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(Expression, MeansWhatItDoesInPython) {
  const std::vector<std::pair<std::string, Value>> cases{{"a // b", -3},
                                                         {"a % b", -3},
                                                         {"b % a", 7},
                                                         {"a / 4", 3.0},
                                                         {"b % x", 0.0},
                                                         {"-1 % x", 1.5},
                                                         {"1 // 0.1", 9.0},
                                                         {"-2 ** 2", -4},
                                                         {"2 ** -2", 0.25},
                                                         {"2 ** 3 ** 2", 512},
                                                         {"a - 2 - 3 * 2", 4},
                                                         {"True + True", 2},
                                                         {"True & True", true},
                                                         {"True | 2", 3},
                                                         {"1 == 1.0 == True", true},
                                                         {"s == 1", false},
                                                         {"9007199254740993 > 9007199254740992.0", true},
                                                         {"9007199254740993 / 3", 3002399751580331.0},
                                                         {"b < 0 < a <= 11", false},
                                                         {"0 or s", "ab"},
                                                         {"a and x", 2.5},
                                                         {"not a == 3", true},
                                                         {"1 if b > 0 else 2 if a else 3", 2},
                                                         {"1 << 4 | 3 ^ 1 & ~0", 18},
                                                         {"b >> 70", -1},
                                                         {"0xff + 1_000 + 0b11 + 0o7", 1265},
                                                         {"1e2 + .5", 100.5},
                                                         {"s + 'c' * 2", "abcc"},
                                                         {"'b' in s", true},
                                                         {"a in (1, 12.0)", true},
                                                         {"a not in range(0, 10 ** 15, 5)", true},
                                                         {"b in range(1, -9, -3)", true},
                                                         {"[1, 2, 3][-1]", 3},
                                                         {"(a, 1) < (a, 2)", true},
                                                         {"[1] == (1,)", false},
                                                         {"min(a, x, 3)", 2.5},
                                                         {"max([1, 1.0])", 1},
                                                         {"abs(b)", 5},
                                                         {"int(-x)", -2},
                                                         {"float(a)", 12.0},
                                                         {"round(x)", 2},
                                                         {"round(2.675, 2)", 2.67},
                                                         {"pow(2, 3)", 8},
                                                         {"math.pow(2, 3)", 8.0},
                                                         {"len('né')", 2},
                                                         {"sum(i * i for i in range(4))", 14},
                                                         {"math.prod([a, 2])", 24},
                                                         {"ceil(x) + math.floor(-x)", 0},
                                                         {"log2(8) + sqrt(4)", 5.0},
                                                         {"math.gcd(a, 18, -9)", 3},
                                                         {"a\r\n  + 1", 13}};
  for (const auto& [text, wanted] : cases) EXPECT_EQ(formula(text).value(kValues), wanted) << text;
}

TEST(Expression, MakesLists) {
  const auto items = [](const std::string& text) { return formula(text).items(kValues); };
  EXPECT_THAT(items("[1] * 2 + list(range(9, 2, -4))"), ElementsAre(1, 1, 9, 5));
  EXPECT_THAT(items("[a * j for a in range(a // 4) if a for j in (1, 10)] + [a]"),
              ElementsAre(1, 10, 2, 20, 12));
  EXPECT_THAT(items("sorted([a, x, b,])"), ElementsAre(-5, 2.5, 12));
  EXPECT_THAT(items("1, 'two'"), ElementsAre(1, "two"));
}

TEST(Expression, DividingByZeroDoesNotHoldUnlessItIsSkipped) {
  for (const char* text :
       {"a / 0", "not a % 0", "x // 0.0 or 1", "0 ** -1", "max(1, a // 0)", "[1 / i for i in [0]]"}) {
    EXPECT_FALSE(formula(text).holds(kValues)) << text;
    EXPECT_EQ(formula(text).value(kValues), std::nullopt) << text;
  }
  EXPECT_TRUE(formula("a or 1 / 0 or 2 ** 99").holds(kValues));
}

TEST(Expression, FindsFreeNames) {
  EXPECT_THAT(names_in(parse_expression("p if q else max([i + r for i in i]) < p")),
              ElementsAre("p", "q", "i", "r"));
  EXPECT_THAT(names_in(parse_expression("[i for i in range(n)]")), ElementsAre("n"));
}

TEST(Expression, PointsAtBadSyntax) {
  EXPECT_EQ(error_of("a > 1 && b"), "column 7: write 'and' instead of '&&'\na > 1 && b\n      ^");
  EXPECT_EQ(error_of("('é' +"), "column 7: expected a value but found the end\n('?' +\n      ^");
}

TEST(Expression, NamesTheCauseOfARefusal) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"open('f')", "unknown function; there are abs, "},
      {"abs(1, 2)", "does not take 2"},
      {"a.real", "expected an operator"},
      {"010", "cannot start with 0"},
      {"1__0", "not a number"},
      {"'a", "no closing quote"},
      {"q", "'q' is not defined"},
      {"s < 1", "no order between a string and an int"},
      {"x & 1", "takes ints"},
      {"[1] + range(2)", "list(range(...))"},
      {"[1][a]", "index 12 is outside"},
      {"sqrt(b)", "not defined"},
      {"b ** x", "not real"},
      {"a ** 99", "64 bits"},
      {"1 << 63", "64 bits"},
      {"(-2 ** 62 * 2) // -1", "64 bits"},
      {"9223372036854775808", "64 bits"},
      {"[0] * 10 ** 12", "longer than the limit"},
      {"list(range(10 ** 12))", "longer than the limit"},
      {"[i for i in range(10 ** 12) if i < 0]", "steps"},
      {repeat("(", 9999), "nests deeper"},
      {repeat("-", 9999), "nests deeper"},
      {repeat("1 + ", 9999) + "1", "1000 operators"},
      {repeat("1 < (", 50) + "1" + repeat(") < 1", 50), "chained comparisons"},
      {repeat("1,", 1 << 20), "1 MiB"}};
  for (const auto& [text, cause] : cases) EXPECT_THAT(error_of(text), HasSubstr(cause)) << text.substr(0, 50);
}

}  // namespace
}  // namespace lw::space
