#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>

#include "compiler/codegen/kernel_check.h"
#include "support/base/error.h"

namespace lw::testing {
namespace {

constexpr auto kAwkward = std::to_array<double>(
    {0, -0.0, 1, -1, 2.5, -3.5, 7, -128, 255, 3e9, -1e30, 1e30, HUGE_VAL, -HUGE_VAL, NAN});
constexpr auto kCount = static_cast<int64_t>(kAwkward.size());

Scalar awkward(const Tensor& input, int64_t offset) {
  return Scalar::from_real(input.type, kAwkward.at(offset));
}

bool accepts(Op op, std::vector<Expr> args) {
  try {
    Expr::make(op, std::move(args));
    return true;
  } catch (const Error&) {
    return false;
  }
}

class EveryOperation : public ::testing::TestWithParam<int> {};

TEST_P(EveryOperation, AgreesWithTheInterpreterOnAwkwardValues) {
  const auto type = static_cast<DType>(GetParam());
  Computation computation;
  const Tensor x = computation.add_input("X", type, {kCount});
  const std::vector<Axis> axes{{"i", kCount}, {"j", kCount}};
  const Expr a = x({axes[0].var()});
  const Expr b = x({axes[1].var()});
  std::vector<Expr> values;
  for (int to = 0; to <= static_cast<int>(DType::F64); ++to)
    values.push_back(Expr::cast(static_cast<DType>(to), b));
  for (const DType to : {DType::BF16, DType::I4, DType::U4}) values.push_back(Expr::cast(to, b));
  for (const OpInfo& operation : operations()) {
    for (const std::vector<Expr>& args :
         {std::vector{b}, {a, b}, {b, constant(type, 3)}, {constant(type, 2), b}}) {
      if (operation.op != Op::CheckIndex && accepts(operation.op, args))
        values.push_back(Expr::make(operation.op, args));
    }
  }
  Schedule vectors;
  for (const Expr& value : values) {
    const Symbol name = fmt::format("Y{}", vectors.size());
    computation.add_map(name, axes, value, Role::Output);
    vectors.insert(vectors.end(), {step::Split{name.dot("j"), 4, name.dot("a"), name.dot("b")},
                                   step::Vectorize{name.dot("b")}});
  }
  const CheckOptions options{.fill = awkward, .relative_error = 5e-7, .absolute_error = 1.2e-38};
  EXPECT_TRUE(matches_interpreter(computation, {}, options));
  EXPECT_TRUE(matches_interpreter(computation, vectors, options));
}

INSTANTIATE_TEST_SUITE_P(Types, EveryOperation, ::testing::Range(0, static_cast<int>(DType::U4) + 1));

/// Floats of both signs from 1e-6 to 100, evenly spread over their bit patterns.
::testing::AssertionResult keeps_error_below(std::string_view function, double relative_error) {
  constexpr int64_t kSamples = 200'000;
  const auto sweep = [](const Tensor& input, int64_t offset) {
    const int64_t first = std::bit_cast<std::int32_t>(1e-6F);
    const int64_t bits = first + ((std::bit_cast<std::int32_t>(100.0F) - first) * offset / kSamples);
    const double magnitude = std::bit_cast<float>(static_cast<std::int32_t>(bits));
    return Scalar::from_real(input.type, offset % 2 == 0 ? magnitude : -magnitude);
  };
  return matches_interpreter(
      fmt::format("input X: f32[{0}]\noutput Y[i < {0}] = {1}(X[i])", kSamples, function),
      "split Y.i by 8 into a, b\nvectorize b",
      {.fill = sweep, .relative_error = relative_error, .absolute_error = 1.2e-38});
}

TEST(InlineMath, Exp) { EXPECT_TRUE(keeps_error_below("exp", 2e-7)); }
TEST(InlineMath, Tanh) { EXPECT_TRUE(keeps_error_below("tanh", 5e-7)); }
TEST(InlineMath, Erf) { EXPECT_TRUE(keeps_error_below("erf", 5e-7)); }

}  // namespace
}  // namespace lw::testing
