#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "compiler/ir/interpreter.h"
#include "compiler/ir/printer.h"
#include "frontend/lang/kernel_sizes.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"
#include "support/base/lexer.h"

namespace lw::lang {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::FloatEq;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kSample = R"(size M = 4, N = M + 2, K = 5
input A: f32[M, K]
const B: f32[K, N]
C[i < M, j < N] = sum(k < K) A[i, k] * B[k, j]    # a comment
output D[i < M, j < N] = select(j >= 1, max(C[i, j - 1], 0), exp(-1.5))
)";

std::string reprinted(std::string_view text) { return to_text(parse_computation(text)); }

/// `expression`, as it prints after parsing.
std::string value_of(std::string_view expression) {
  const Computation computation = parse_computation(fmt::format(
      "size N = 3\ninput A: f32[4]\ninput D: f64[4]\ninput U: u8[4]\noutput R[i < 4] = {}", expression));
  return to_text(computation.stages.back().values.front());
}

std::string whole_error_of(std::string_view text) {
  try {
    parse_computation(text, "k.lw");
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

/// Without the line of source and the caret.
std::string first_line_of_error(std::string_view text) {
  const std::string error = whole_error_of(text);
  return error.substr(0, error.find('\n'));
}

std::string repeated(std::string_view part, size_t times) {
  std::string text;
  for (size_t i = 0; i < times; ++i) text += part;
  return text;
}

/// Runs a kernel of one f32 input and one f32 output.
std::vector<float> evaluate(std::string_view text, std::vector<float> input) {
  const Computation computation = parse_computation(text);
  std::vector<float> output(static_cast<size_t>(computation.arguments().back().footprint()));
  interpret(computation, std::vector<void*>{input.data(), output.data()});
  return output;
}

TEST(KernelText, ReadsTheSample) {
  EXPECT_EQ(reprinted(kSample), R"(input A: f32[4, 5]
const B: f32[5, 6]
C[i < 4, j < 6] = sum(k < 5) A[i, k] * B[k, j]
output D[i < 4, j < 6] = select(1 <= j, max(C[i, j - 1], 0.0), exp(-1.5))
)");
}

TEST(KernelText, OverriddenSizesFlowIntoLaterOnes) {
  EXPECT_THAT(KernelSizes(kSample, "k", {}).names(), testing::UnorderedElementsAre("M", "N", "K"));
  EXPECT_THAT(parse_computation(kSample, "k", {{"M", 7}}).tensor("D").shape, ElementsAre(7, 9));
  EXPECT_THAT([] { parse_computation(kSample, "k", {{"Q", 7}}); },
              testing::ThrowsMessage<Error>("k declares no size Q"));
}

TEST(KernelText, EveryPrintedFormReadsBack) {
  constexpr std::string_view kText = R"(input A: f32[4, 5] strides [10, 1]
const input: i32[4]
S[] = sum(k < 5) A[0, k]
sum[i < 4] = product(k < 5) A[i, k] + S[]
high.1[i < 4] = max(k < 5) max(A[i, k], -inf)
low[] = min() 1e-05
any[i < 4] = max(i < 2, false)
best, output at[i < 4] = reduce(k < 5) (A[i, k], k) from (-inf, 0) with (a, ai), (b, bi) => (select(a < b, b, a), select(a < b, bi, ai))
count[] = reduce(k < 5) (A[0, k]) from (0) with (n), (x) => (n + i64(x != nan))
P[i < 4]: f32 = select(1 <= i, P[i - 1], 0.0) + A[checked(i64(input[i] * i32(-3)), 4), 0]
x, y[i < 2] = (f64(0.1), u64(18446744073709551615))
output output[i < 4, j < 5] strides [1, 4] = !(i == j) && (true || -9223372036854775808 < j % 2)
)";
  EXPECT_EQ(reprinted(kText), kText);
}

TEST(KernelText, LiteralsTakeTheTypeOfTheOtherOperand) {
  EXPECT_EQ(value_of("2 * A[i] / N"), "2.0 * A[i] / 3.0");
  EXPECT_EQ(value_of("A[N / 2] * (1 / sqrt(N))"), "A[3 / 2] * (1.0 / sqrt(3.0))");
  EXPECT_EQ(value_of("D[i] * select(i > 0, 0.1, 1)"), "D[i] * select(0 < i, f64(0.1), f64(1.0))");
  EXPECT_EQ(value_of("U[i] + 255"), "U[i] + u8(255)");
  EXPECT_EQ(value_of("1 + 0.5"), "1.0 + 0.5");
  EXPECT_EQ(value_of("f32(7 / 2)"), "f32(7 / 2)");
  EXPECT_EQ(reprinted("output Z[]: f64 = 0"), "output Z[] = f64(0.0)\n");
}

TEST(KernelText, ReductionsInsideExpressionsBecomeStages) {
  EXPECT_EQ(reprinted("input A: f32[2, 3]\noutput R[i < 2, j < 3] = A[i, j] / sqrt(sum(k < 3) A[i, k])"),
            R"(input A: f32[2, 3]
R.sum0[i < 2] = sum(k < 3) A[i, k]
output R[i < 2, j < 3] = A[i, j] / sqrt(R.sum0[i])
)");
  EXPECT_THAT(
      evaluate("input A: f32[2, 2]\noutput R[] = 1 + max(i < 2) sum(k < 2) A[i, k] + 1", {1, 2, 3, 4}),
      ElementsAre(FloatEq(10)));
  EXPECT_THAT(reprinted("output R[] = sum(i < 2) sum(j < 3) i * j"), HasSubstr("sum(i < 2, j < 3)"));
}

TEST(KernelText, AReductionKeepsTheSelectsThatItNeeds) {
  EXPECT_THAT(evaluate("input A: f32[2, 2]\noutput R[i < 3] = select(i < 1, -1, sum(k < 2) A[i - 1, k])",
                       {1, 2, 3, 4}),
              ElementsAre(-1, 3, 7));
  EXPECT_THAT(reprinted("input A: f32[2]\noutput R[i < 3] = select(i < 1, 0, sum(k < 2) A[k])"),
              HasSubstr("R.sum0[] = sum(k < 2) A[k]"));
}

TEST(KernelText, TupleRecurrencesStateATypeEach) {
  const Computation computation = parse_computation(
      "output s, n[i < 4]: f32, i32 = (select(i < 1, 0, s[i - 1]) + 1, select(i < 1, 0, n[i - 1]) + 1)");
  EXPECT_EQ(computation.tensor("s").type, DType::F32);
  EXPECT_EQ(computation.tensor("n").type, DType::I32);
}

TEST(KernelText, RunsAPrefixSum) {
  EXPECT_THAT(
      evaluate("input X: f32[4]\noutput P[i < 4]: f32 = select(i >= 1, P[i - 1], 0) + X[i]", {1, 2, 3, 4}),
      ElementsAre(1, 3, 6, 10));
}

TEST(KernelText, RunsAStencilOverTime) {
  constexpr std::string_view kText = R"(input X: f32[5]
U[t < 3, i < 5]: f32 = select(t == 0 || i == 0 || i == 4, X[i], (U[t - 1, i - 1] + U[t - 1, i + 1]) / 2)
output Last[i < 5] = U[2, i])";
  EXPECT_THAT(evaluate(kText, {0, 0, 8, 0, 4}), ElementsAre(0, 0, 5, 2, 4));
}

TEST(KernelText, RunsAnEditDistance) {
  constexpr std::string_view kText = R"(input A: f32[6]
table B: u8[7] = [115, 105, 116, 116, 105, 110, 103]
D[i < 7, j < 8]: i32 = select(i == 0 || j == 0, i32(i + j),
    min(min(D[i - 1, j], D[i, j - 1]) + 1, D[i - 1, j - 1] + i32(u8(A[i - 1]) != B[j - 1])))
output Distance[] = f32(D[6, 7]))";
  EXPECT_THAT(evaluate(kText, {'k', 'i', 't', 't', 'e', 'n'}), ElementsAre(3));
}

TEST(KernelText, ATupleReducesOverSeveralAxes) {
  constexpr std::string_view kText = R"(input A: f32[2, 3]
best, row, column[] = reduce(i < 2, j < 3) (A[i, j], i, j) from (-inf, 0, 0)
    with (a, ai, aj), (b, bi, bj) => (max(a, b), select(a < b, bi, ai), select(a < b, bj, aj))
output R[n < 3] = select(n == 0, best[], f32(select(n == 1, row[], column[]))))";
  EXPECT_THAT(evaluate(kText, {1, 5, 2, 0, 3, 9}), ElementsAre(9, 1, 2));
}

TEST(KernelText, ATableIsAStageOfSelects) {
  EXPECT_EQ(reprinted("table W: f32[2, 2] = [[1, -1 / 4], [0, 0]]\noutput R[] = W[0, 1]"),
            "W[d0 < 2, d1 < 2] = select(d0 < 1, select(d1 < 1, 1.0, -0.25), 0.0)\noutput R[] = W[0, 1]\n");
  EXPECT_THAT(evaluate("input X: f32[3]\ntable At: i32[5] = [2, 0, 1, 1, 2]\n"
                       "output R[i < 5] = X[checked(i64(At[i]), 3)]",
                       {10, 20, 30}),
              ElementsAre(30, 10, 20, 20, 30));
}

TEST(KernelText, TheLargestTablePrintsAndReadsBack) {
  std::vector<float> values(4096);
  std::iota(values.begin(), values.end(), 0.5F);
  const std::string text = reprinted(fmt::format(
      "input X: f32[]\ntable T: f32[4096] = [{}]\noutput R[i < 4096] = T[i] + X[]", fmt::join(values, ", ")));
  EXPECT_EQ(evaluate(text, {0}), values);
}

TEST(KernelText, DerivedFunctionsGiveTheirValues) {
  const auto at = [](std::string_view function, float x) {
    return evaluate(fmt::format("input X: f32[]\noutput R[] = {}(X[])", function), {x}).front();
  };
  EXPECT_FLOAT_EQ(at("tan", 0.5F), std::tan(0.5F));
  EXPECT_FLOAT_EQ(at("sigmoid", std::log(3.0F)), 0.75F);
  EXPECT_EQ(at("sigmoid", -1000), 0);
  EXPECT_EQ(at("rsqrt", 16), 0.25F);
  EXPECT_EQ(at("exp2", -3), 0.125F);
  EXPECT_EQ(at("log2", 8192), 13);
  EXPECT_EQ(at("log10", 1000), 3);
  EXPECT_EQ(value_of("D[i] * rsqrt(N)"), "D[i] * (f64(1.0) / sqrt(f64(3.0)))");
}

TEST(KernelText, AnErrorShowsItsLineWithACaret) {
  EXPECT_EQ(whole_error_of("input A: f32[4]\r\noutput R[i < 4] = A[i] + A[i + 1]\r\n"),
            "k.lw:2:26: R may read A out of bounds: i + 1 runs from 1 to 4, and the extent is 4\n"
            "output R[i < 4] = A[i] + A[i + 1]\n"
            "                         ^");
}

TEST(KernelText, LayoutOfTheTextDoesNotMatter) {
  const std::string clean = reprinted("input A: f32[2]\noutput R[] = sum(k < 2) A[k] * 2 + 1\n");
  for (const std::string_view text : {
           "\xEF\xBB\xBFinput A: f32[2]\r\n\r\noutput R[] = sum(k < 2) A[k] * 2 + 1\r\n",
           "\tinput\tA:f32[2]  # größe, 大小\routput R[]=sum(k<2)A[k]*2+1",
           "input A: f32[\n2,\n]\noutput R[] =\n  sum(k < 2)\n  A[k] *  # twice\n  2\n  + 1\n\n",
       }) {
    EXPECT_EQ(reprinted(text), clean);
  }
}

TEST(KernelText, ErrorsNameThePlaceAndTheCause) {
  const auto second_line = [](std::string_view line) {
    return first_line_of_error(fmt::format("input A: f32[4]\r\n{}", line));
  };
  for (const auto& [line, message] : std::vector<std::pair<std::string_view, std::string_view>>{
           {"output R[i < 4] = B[i]", "2:19: no tensor B is defined before this point"},
           {"output R[i < 4] = A[j]", "2:21: j is not an axis or a size"},
           {"output R[i < 4] = A", "2:19: A is a tensor: read an element with A[...]"},
           {"output R[i] = 0", "2:11: expected '<' and the extent of i but found ']'"},
           {"output R[i < 4] = A[i] A[i]", "2:24: expected an operator or the end of the line but found 'A'"},
           {"output R[i < 4] = (A[i]", "2:24: expected ')' but found the end of the line"},
           {"output R[i < 4] = A[i] + i", "2:24: the operands of + are f32 and i64; cast one of them"},
           {"output R[i < 4] = i * 0.5", "2:21: 0.5 is not a whole number, but it is used as i64"},
           {"output R[i < 4] = A[i] ^ 2", "2:24: unexpected character '^'"},
           {"output R[i < 4] = A[i] − 2", "2:24: unexpected byte 0xE2"},
           {"output R[i < 4] = relu(A[i])", "2:19: relu is not one of the functions: checked, abs,"},
           {"output R[i < 4] = exp()", "2:19: exp takes 1 operand, not 0"},
           {"output R[i < 4] = select(i, 1, 2)", "2:19: the condition of select is i64, not bool"},
           {"output R[i < 4] = u8(256)", "2:19: 256 is out of range for u8"},
           {"output R[i < 4] = f16(i) / 70000", "2:26: 70000 is out of range for f16"},
           {"output R[i < 5] = A[i]", "2:19: R may read A out of bounds: i runs from 0 to 4"},
           {"output R[i < 5] = select(i < 4, A[i], A[i])", "2:39: R may read A out of bounds"},
           {"output R[] = 1 + sum(k < 5) A[k]", "2:29: R.sum0 may read A out of bounds"},
           {"output R[] = 1 + A[i64(A[0])]", "2:18: R reads A at an index that comes from data"},
           {"output R[i < 4]: f32 = 1 + R[i]", "2:28: R reads R[i], which may not have been computed yet"},
           {"output R[i < 4] = A[i, i]", "2:19: A has 1 dimension, but is read with 2 indices"},
           {"ouput R[i < 4] = 0",
            "2:1: expected size, input, const, table, let, def or output before the name R, but found "
            "'ouput'"},
           {"unroll R.i", "2:1: unroll belongs to a schedule: put the line 'schedule:' before it"},
           {"output R[i < 9] = 0 < i < 7", "2:25: comparisons do not chain: join them with &&"},
           {"output R[-1 <= i < 7] = 0", "2:10: i indexes a tensor, so it cannot start below 0"},
           {"output R[i < 4] = tan(i)", "2:19: tan needs floats, not i64"},
           {"output R[] = sum(k < 4) k < 2", "2:14: + needs numbers, not bool"},
           {"table T: f32[2, 2] = [[1, 2], [3]]",
            "2:31: the table's shape calls for a list of 2 here, but this is one of 1"},
           {"table T: f32[1] = [A[0]]", "2:20: the elements of a table are made of literals and sizes"},
           {"table T: u8[1] = [256]", "2:19: 256 is out of range for u8"},
           {"table T: f32[1] = [true]", "2:20: the table is f32, but this value is bool"},
           {"table T: f32[0] = []", "2:7: the table T has no elements"},
           {"table T: f32[4097] = []", "2:7: the table T has more elements than the limit of 4096"},
           {"output R[i < 4] = R[i - 1]", "2:19: R reads itself, so it must state its type"},
           {"output R[i < 4]: i32 = A[i]", "2:24: R is i32, but this value is f32"},
           {"output R[i < 40]: f32 = 1 + sum(k <= i) R[k]",
            "2:41: R.sum0 reads R[k], which may not have been"},
           {"output R[i < 4] = sum(i < 4) A[i]", "2:23: i is already in use here"},
           {"output R[i < 4] = sum(k < A[i]) A[k]", "2:27: a range is made of integers, but this is f32"},
           {"output R[i < 1 - 2] = 0", "2:14: the extent of i is negative: -1"},
           {"output R[i < 4] strides [0] = 0", "2:1: the strides of the output R make its elements overlap"},
           {"output R, S[] = (1, 2, 3)", "2:17: expected one item for each of R, S, but found 3"},
           {"output A[] = 0", "2:8: A is defined twice"},
           {"input B: float[4]", "2:10: expected a type"},
           {"input B: f32[4] strides [1, 1]", "2:7: B has 1 dimensions and 2 strides"},
           {"size N = 4294967296 * 4294967296", "2:10: the size does not fit in 64 bits"},
           {"size N = 1 / 0", "2:10: the size divides by zero"},
           {"R[] = 0", "2:8: there is no output"},
       }) {
    EXPECT_THAT(second_line(line), StartsWith(fmt::format("k.lw:{}", message)));
  }
}

TEST(KernelText, RefusesWhatIsPastItsLimits) {
  EXPECT_EQ(first_line_of_error(std::string(kMaxTextBytes + 1, ' ')),
            "k.lw:1:1: the text is longer than the limit of 1 MiB");
  for (const std::string_view part : {"(", "-", "exp(", "i + ", "1 * "}) {
    EXPECT_THAT(first_line_of_error(fmt::format("output R[i < 2] = {}1", repeated(part, 5000))),
                EndsWith("the expression nests deeper than the limit of 500"));
  }
  EXPECT_EQ(first_line_of_error(fmt::format("output R[i < 2] = {}i", repeated("i + ", 400))), "accepted");
  EXPECT_THAT(first_line_of_error(fmt::format("input A: f32[{}]", repeated("1, ", 65))),
              EndsWith("limit of 64"));
  EXPECT_THAT(first_line_of_error("input A: f32[2000000, 2000000]"), EndsWith("more than 2^40 elements"));

  EXPECT_THAT(first_line_of_error(fmt::format("output R[] = {}1{}", repeated("tan(", 60), repeated(")", 60))),
              HasSubstr("more operations than the limit of 100000"));

  std::string inputs;
  for (int i = 0; i <= 2000; ++i) inputs += fmt::format("input A{}: f32[]\n", i);
  EXPECT_EQ(first_line_of_error(inputs), "k.lw:2001:7: more tensors than the limit of 2000");
}

TEST(KernelText, TruncatedTextIsAcceptedOrRefusedWithAPlace) {
  for (size_t length = 0; length < kSample.size(); ++length) {
    EXPECT_THAT(whole_error_of(kSample.substr(0, length)),
                testing::MatchesRegex("accepted|k\\.lw:[0-9]+:[0-9]+: [^\n]+\n[^\n]*\n *\\^"));
  }
}

}  // namespace
}  // namespace lw::lang
