#include "compiler/codegen/long_sums.h"
#include "compiler/gpu/on_gpu.h"

namespace lw::testing {
namespace {

using GpuLongSums = ::testing::TestWithParam<LongSum>;

TEST_P(GpuLongSums, KeepTheirDigitsInEverySketch) { expect_digits_kept(GetParam(), on_gpu()); }

INSTANTIATE_TEST_SUITE_P(Kernels, GpuLongSums, ::testing::ValuesIn(kLongSums),
                         ::testing::PrintToStringParamName());

TEST(GpuArithmetic, ACompensatedSumKeepsAnInfinity) {
  CheckOptions options = on_gpu();
  options.fill = [](const Tensor& input, int64_t offset) {
    return Scalar::from_real(input.type, offset == 7 ? HUGE_VAL : 1);
  };
  EXPECT_TRUE(matches_interpreter("input X: f32[2, 99]\noutput S[i < 2] = sum(k < 99) X[i, k]", "", options));
}

TEST(GpuArithmetic, AProductIsRoundedForAllItsReaders) {
  CheckOptions options = on_gpu();
  options.fill = [](const Tensor& input, int64_t offset) {
    return Scalar::from_real(input.type, 100.1 + static_cast<double>(offset));
  };
  EXPECT_TRUE(matches_interpreter(
      "input A: f32[32]\ninput B: f32[32]\noutput D[i < 32] = A[i] * A[i] - B[i] * B[i]", "", options));
}

}  // namespace
}  // namespace lw::testing
