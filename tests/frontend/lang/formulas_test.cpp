// Ranges, names, repeats and systems, each against values that were worked out by hand.

#include <gmock/gmock.h>

#include "compiler/ir/interpreter.h"
#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"

namespace lw::lang {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kInput = "size N = 4\ninput X: i64[N]\n";

/// The one output of a kernel, from an input X.
std::vector<int64_t> values_of(std::string_view text, std::vector<int64_t> input = {1, 2, 3, 4}) {
  const Computation computation = parse_computation(fmt::format("{}{}", kInput, text));
  EXPECT_EQ(to_text(parse_computation(to_text(computation))), to_text(computation));
  std::vector<int64_t> output(static_cast<size_t>(computation.arguments().back().footprint()));
  interpret(computation, std::vector<void*>{input.data(), output.data()});
  return output;
}

std::string refusal_of(std::string_view text, std::vector<int64_t> input = {1, 2, 3, 4}) {
  try {
    values_of(text, std::move(input));
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Ranges, OfReductionsFollowOuterAxes) {
  EXPECT_THAT(values_of("output R[i < N] = sum(k < i) X[k]"), ElementsAre(0, 1, 3, 6));
  EXPECT_THAT(values_of("output R[i < N] = sum(i <= k < N) X[k]"), ElementsAre(10, 9, 7, 4));
  EXPECT_THAT(values_of("output R[i < N] = product(i < k < N) X[k]"), ElementsAre(24, 12, 4, 1));
  EXPECT_THAT(values_of("output R[] = sum(i < N, j <= i) X[j]"), ElementsAre(20));
  EXPECT_THAT(values_of("output R[i < N] = sum(max(i - 1, 0) <= k < min(i + 2, N)) X[k]"),
              ElementsAre(3, 6, 9, 7));
}

TEST(Ranges, LeaveZerosOutsideThoseOfAStage) {
  EXPECT_THAT(values_of("output R[1 <= i < N - 1] = sum(-1 <= r <= 1) X[i + r]"), ElementsAre(0, 6, 9));
  EXPECT_THAT(values_of("output R[i < 2, j <= i] = X[i + j]"), ElementsAre(1, 0, 2, 3));
}

TEST(Ranges, AreEmptyIfTheyEndBeforeTheyStart) {
  EXPECT_THAT(values_of("output R[] = sum(N + 1 <= k < N) X[k]"), ElementsAre(0));
}

TEST(Ranges, MayComeFromData) {
  constexpr std::string_view kRuns = "output R[i < 3] = sum(X[i] <= k < X[i + 1]) X[k]";
  EXPECT_THAT(values_of(kRuns, {0, 2, 2, 4}), ElementsAre(2, 0, 6));
  EXPECT_THAT(refusal_of(kRuns, {0, 2, 1, 4}), HasSubstr("out of order"));
  EXPECT_THAT(refusal_of(kRuns, {0, 2, 2, 5}), HasSubstr("out of range"));
  EXPECT_THAT(values_of("output R[i < N] = sum(k < X[i] <= 9) k"), ElementsAre(0, 1, 3, 6));
  EXPECT_THAT(values_of("output R[] = sum(X[0] <= k < X[3]) X[k] * select(k + 1 < N, X[k + 1], 1)"),
              ElementsAre(22));
  EXPECT_THAT(refusal_of("output R[i < N] = sum(k < X[i]) k"), HasSubstr("state the most"));
  EXPECT_THAT(refusal_of("output R[i < X[0]] = i"), HasSubstr("cannot come from data"));
}

TEST(Ranges, AreCombinedToProveReadsInBounds) {
  EXPECT_THAT(values_of("output R[d < N] = sum(i < N, k < d) select(i + d < N, X[i + k], 0)"),
              ElementsAre(0, 6, 8, 6));
  EXPECT_THAT(refusal_of("output R[d < N] = sum(i < N, k <= d) select(i + d <= N, X[i + k], 0)"),
              HasSubstr("out of bounds"));
}

TEST(Names, StandForTheirValues) {
  EXPECT_THAT(values_of("let two = 2\noutput R[i < N] = let x = X[i], y = x * two in y + x"),
              ElementsAre(3, 6, 9, 12));
  EXPECT_THAT(values_of("output R[i < N] = clamp(X[i], 2, N - 1)"), ElementsAre(2, 2, 3, 3));
}

TEST(Names, OfAFunctionsAxesDoNotCaptureItsArguments) {
  EXPECT_THAT(values_of("def times(a) = sum(k < 2) a * X[k]\noutput R[k < N] = times(k)"),
              ElementsAre(0, 3, 6, 9));
  EXPECT_THAT(refusal_of("def f(a) = f(a)\noutput R[] = f(1)"), HasSubstr("f"));
}

TEST(Names, CannotBlowAKernelUp) {
  std::string text = "def g0(x) = x + x\n";
  for (int n = 1; n < 40; ++n) text += fmt::format("def g{0}(x) = g{1}(g{1}(x))\n", n, n - 1);
  EXPECT_THAT(refusal_of(text + "output R[] = g39(X[0])"), HasSubstr("limit"));
  EXPECT_THAT(refusal_of("repeat a in 1..999999999:\nsize S = a\nend\noutput R[] = X[0]"),
              HasSubstr("limit"));
}

TEST(Repeats, NumberTheirStages) {
  EXPECT_THAT(values_of(R"(S0[i < N] = X[i]
repeat n in 1..2:
    size Reach = shift_left(1, n - 1)
    S{n}[i < N] = S{n - 1}[i] + select(i >= Reach, S{n - 1}[i - Reach], 0)
end
output R[i < N] = S2[i])"),
              ElementsAre(1, 3, 6, 10));
}

TEST(Repeats, MayHoldSystems) {
  EXPECT_THAT(values_of(R"(B0[t < N] = X[t]
repeat n in 1..2:
    A{n}[t < N]: i64 = select(t == 0, 0, B{n}[t - 1])
    B{n}[t < N]: i64 = A{n}[t] + B{n - 1}[t]
end
output R[t < N] = B2[t])"),
              ElementsAre(1, 4, 10, 20));
}

TEST(Systems, MayReadAnyPointThatIsShownToBeEarlier) {
  EXPECT_THAT(values_of("output R[t < 6]: i64 = select(t >= 1, R[t / 2] + 1, 0)"),
              ElementsAre(0, 1, 2, 2, 3, 3));
  for (const char* guard : {"X[i] >= 0 && X[i] < i", "X[i] < i && X[i] != -1"}) {
    EXPECT_THAT(
        values_of(fmt::format("output R[i < N]: i64 = select({}, R[X[i]] + 1, 0)", guard), {-1, 0, 1, 0}),
        ElementsAre(0, 1, 2, 1));
  }
}

TEST(Systems, AreRefusedWithTheCause) {
  EXPECT_THAT(refusal_of("output R[i < N]: i64 = R[i] + 1"), HasSubstr("the very element"));
  EXPECT_THAT(refusal_of("output R[i < N]: i64 = R[X[i]]"), HasSubstr("needs a select"));
  EXPECT_THAT(refusal_of("A[i < N]: i64 = R[i]\noutput R[i < N]: i64 = select(i > 0, A[i - 1], 0)"),
              HasSubstr("Write it first"));
  EXPECT_THAT(refusal_of("output R[] = max(k < N) X[k] - min(k < N) X[k]"), HasSubstr("parentheses"));
}

TEST(Literals, HaveAllTheDigitsOfAConversionToF64) {
  EXPECT_THAT(values_of("output R[] = i64(f64(sqrt(2)) * 1e12)"), ElementsAre(1414213562373));
  EXPECT_THAT(values_of("output R[] = i64(f64(sqrt(f32(2))) * 1e12)"), ElementsAre(1414213538169));
}

TEST(Systems, RunInTheDirectionsThatTheirReadsAsk) {
  EXPECT_THAT(values_of("output R[i < N]: i64 = X[i] + select(i < N - 1, R[i + 1], 0)"),
              ElementsAre(10, 9, 7, 4));
  EXPECT_THAT(values_of("output R[i < N]: i64 = X[i] + sum(k < i) R[k]"), ElementsAre(1, 3, 7, 15));
  EXPECT_THAT(
      values_of("A[t < N]: i64 = select(t == 0, 1, B[t - 1]) * X[t]\noutput B[t < N]: i64 = A[t] + 1"),
      ElementsAre(2, 5, 16, 65));
  EXPECT_THAT(refusal_of("output R[i < N]: i64 = select(i == 0 || i == N - 1, 0, R[i - 1] + R[i + 1])"),
              HasSubstr("both ways along i"));
}

}  // namespace
}  // namespace lw::lang
