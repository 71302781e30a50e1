#include "compiler/ir/computation.h"

#include <gmock/gmock.h>

#include <cmath>

#include "compiler/ir/apply.h"
#include "compiler/ir/interpreter.h"
#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"
#include "support/base/error_text.h"

namespace lw::inline ir {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string refusal(std::string_view text) {
  return error_text([&] { lang::parse_computation(text); });
}

int64_t integer_result(Op op, DType type, int64_t a, int64_t b) {
  return apply(op, Scalar::from_integer(type, a), Scalar::from_integer(type, b)).integer();
}

TEST(Arithmetic, IntegersFloorAndWrap) {
  EXPECT_EQ(integer_result(Op::Div, DType::I64, -7, 2), -4);
  EXPECT_EQ(integer_result(Op::Mod, DType::I64, -7, 2), 1);
  EXPECT_EQ(integer_result(Op::Mod, DType::I64, 7, -2), -1);
  EXPECT_EQ(integer_result(Op::Div, DType::I64, 7, 0), 0);
  EXPECT_EQ(integer_result(Op::Div, DType::I64, INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(integer_result(Op::Add, DType::I8, 127, 1), -128);
  EXPECT_EQ(integer_result(Op::Lt, DType::U64, -1, 1), 0);
}

TEST(Arithmetic, NanPropagatesAndCastsSaturate) {
  const Scalar nan = Scalar::from_real(DType::F32, NAN);
  const Scalar one = Scalar::from_real(DType::F32, 1);
  EXPECT_TRUE(std::isnan(apply(Op::Max, nan, one).real()));
  EXPECT_TRUE(std::isnan(apply(Op::Min, one, nan).real()));
  EXPECT_EQ(nan.cast(DType::I32).integer(), 0);
  EXPECT_EQ(Scalar::from_real(DType::F32, 300).cast(DType::U8).integer(), 255);
  EXPECT_EQ(Scalar::from_real(DType::F32, -2.9).cast(DType::I64).integer(), -2);
}

TEST(Interpreter, MultipliesMatricesThroughStrides) {
  const Computation product = lang::parse_computation(
      "input A: f32[2, 2] strides [1, 2]\ninput B: f32[2, 2]\n"
      "C[i < 2, j < 2] = sum(k < 2) A[i, k] * B[k, j]\noutput D[i < 2, j < 2] = C[i, j] + 1");
  std::vector<float> a{1, 3, 2, 4};
  std::vector<float> b{5, 6, 7, 8};
  std::vector<float> d(4);
  const std::vector<void*> arguments{a.data(), b.data(), d.data()};
  EXPECT_EQ(interpret_element(product, arguments, "D", {1, 0}).real(), 44);
  EXPECT_THAT(d, ElementsAre(0, 0, 0, 0));
  interpret(product, arguments);
  EXPECT_THAT(d, ElementsAre(20, 23, 44, 51));
  EXPECT_EQ(product.flops(), 20);
}

TEST(Interpreter, RunsARecurrenceAndKeepsTheFirstOfEqualMaxima) {
  const Computation computation = lang::parse_computation(
      "input X: f32[4]\nP[i < 4]: f32 = select(i >= 1, P[i - 1], 0) + X[i]\n"
      "output best, output at[] = reduce(k < 4) (P[k], k) from (-inf, 0) with (a, p), (b, q) => "
      "(select(a < b, b, a), select(a < b, q, p))");
  std::vector<float> x{1, 2, -1, 1};
  float best = 0;
  int64_t at = 0;
  interpret(computation, std::vector<void*>{x.data(), &best, &at});
  EXPECT_EQ(best, 3);
  EXPECT_EQ(at, 1);
}

TEST(Validate, NamesWhatIsWrong) {
  EXPECT_THAT(refusal("input X: f32[4]\noutput Y[i < 4] = X[i + 1]"),
              HasSubstr("i + 1 runs from 1 to 4, and the extent is 4"));
  EXPECT_THAT(refusal("input X: f32[4]\ninput I: i64[]\noutput Y[] = X[I[] + 1]"),
              HasSubstr("write checked(I[] + 1, 4)"));
  EXPECT_THAT(refusal("output Y[i < 4]: f32 = select(i < 3 && i > 0, Y[i + 1] + Y[i - 1], 0)"),
              HasSubstr("may not have been computed yet"));
  EXPECT_THAT(refusal("output Y[i < 4, j < 4] strides [2, 1] = 1.0"), HasSubstr("make its elements overlap"));
}

TEST(Validate, AcceptsAReadThatCannotHappen) {
  EXPECT_EQ(refusal("input X: f32[2]\noutput Y[i < 4] = select(i > 2 && i < 2, X[i], 0)"), "(no error)");
}

TEST(CanonicalNames, DependOnlyOnStructure) {
  const auto sum = [](std::string_view text) { return with_canonical_names(lang::parse_computation(text)); };
  const Computation first = sum("const k0: f32[3, 5]\noutput x0[k < 3] = sum(i0 < 5) k0[k, i0]");
  EXPECT_EQ(to_text(first), "const w0: f32[3, 5]\noutput y0[i0 < 3] = sum(k0 < 5) w0[i0, k0]\n");
  const Computation larger = sum("const M: f32[7, 9]\noutput S[row < 7] = sum(column < 9) M[row, column]");
  EXPECT_NE(to_text(first), to_text(larger));
  EXPECT_EQ(family_text(first), family_text(larger));
}

}  // namespace
}  // namespace lw::inline ir
