#include "tuner/measure/answer.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "frontend/lang/parse.h"
#include "tuner/measure/effort.h"
#include "tuner/measure/inputs.h"

namespace lw::measure {
namespace {

using testing::HasSubstr;
using testing::Optional;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <typename Element>
std::vector<Array> output_of(DType type, const std::vector<Element>& values) {
  const Array array(type, {std::ssize(values)});
  std::ranges::copy(values, array.data<Element>());
  return {array};
}

std::vector<Array> floats(const std::vector<float>& values) { return output_of(DType::F32, values); }

TEST(Answer, AllowsAShareOfTheLargestFiniteValue) {
  const Answer answer(lang::parse_computation("output B[i < 4] = 0.0"), floats({-100, 0, kInfinity, NAN}));
  EXPECT_EQ(answer.non_finite(), 2);
  EXPECT_FALSE(answer.first_difference(floats({-100, 0.009F, kInfinity, -NAN})));
  EXPECT_EQ(answer.first_difference(floats({-100, 0.125F, kInfinity, NAN})),
            "element 1 of B is 0.125, not 0");
  EXPECT_TRUE(answer.first_difference(floats({NAN, 0, kInfinity, NAN})));
  EXPECT_TRUE(answer.first_difference(floats({-100, 0, -kInfinity, NAN})));
  EXPECT_TRUE(answer.first_difference(floats({-100, 0, kInfinity, 0})));
}

TEST(Answer, GapsStayUntouchedAndDoNotWidenTheTolerance) {
  float gap = 0;
  poison(&gap, sizeof gap);
  const Answer answer(lang::parse_computation("output B[i < 2] strides [2] = 0.0"), floats({1, gap, 2}));
  EXPECT_FALSE(answer.first_difference(floats({1.0001F, gap, 2})));
  EXPECT_THAT(answer.first_difference(floats({1, 0, 2})), Optional(HasSubstr("element 1 ")));
  EXPECT_THAT(answer.first_difference(floats({1, gap, 3})), Optional(HasSubstr("element 2 ")));
}

TEST(Answer, IntegersAreExact) {
  const Answer answer(lang::parse_computation("output B[i < 2] = i"),
                      output_of<int64_t>(DType::I64, {0, 1'000'000}));
  EXPECT_EQ(answer.first_difference(output_of<int64_t>(DType::I64, {0, 1'000'001})),
            "element 1 of B is 1000001, not 1000000");
}

TEST(Answer, QuantisedFloatsMayRoundToTheNextStep) {
  const Answer answer(lang::parse_computation("output B[i < 2] = i16(round(f32(i) / 2))"),
                      output_of<int16_t>(DType::I16, {0, 255}));
  EXPECT_FALSE(answer.first_difference(output_of<int16_t>(DType::I16, {-1, 256})));
  EXPECT_TRUE(answer.first_difference(output_of<int16_t>(DType::I16, {0, 257})));
}

TEST(Inputs, AreRepeatableAndKeepIndicesInRange) {
  const Computation gather = lang::parse_computation(
      "input I: i32[500]\ninput J: u8[500]\ninput T: f32[5, 1000]\nW[i < 500] = i64(I[i])\n"
      "output B[i < 500] = T[checked(W[i], 5), checked(i64(J[i]), 1000)]");
  const std::vector<Array> arguments = generate_arguments(gather, DataKind::Signed);
  const std::span rows(arguments[0].data<std::int32_t>(), 500);
  EXPECT_EQ(std::ranges::min(rows), 0);
  EXPECT_EQ(std::ranges::max(rows), 4);
  EXPECT_GT(std::ranges::max(std::span(arguments[1].data<std::uint8_t>(), 500)), 200);
  const std::span table(arguments[2].data<float>(), 5000);
  EXPECT_LT(std::ranges::min(table), -0.9);
  EXPECT_TRUE(std::ranges::equal(
      table, std::span(generate_arguments(gather, DataKind::Signed)[2].data<float>(), 5000)));
}

TEST(Effort, CountsOnlyWhatAnElementNeeds) {
  const Computation scaled = lang::parse_computation(
      "input A: f32[100, 30]\ninput B: f32[30, 20]\nC[i < 100, j < 20] = sum(k < 30) A[i, k] * B[k, j]\n"
      "S[i < 100] = sum(j < 20) C[i, j]\noutput D[i < 100, j < 20] = C[i, j] / S[i]");
  EXPECT_EQ(points_in(scaled), 60'000 + 2000 + 2000);
  EXPECT_EQ(points_behind_element(scaled, "D"), 600 + 20 + 1);
}

}  // namespace
}  // namespace lw::measure
