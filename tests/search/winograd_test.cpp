#include "ops/variants.h"

#include <gmock/gmock.h>

#include <cmath>

#include "codegen/kernel_check.h"
#include "ir/interpreter.h"
#include "ir/printer.h"
#include "lang/parse.h"
#include "lower/lower.h"
#include "search/derive.h"

namespace lw::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kPadded = R"(input X: f32[11, 13, 17]
const W: f32[19, 17, 3, 3]
const bias: f32[19]
P[y < 13, x < 15, c < 17] = select(y >= 1 && y < 12 && x >= 1 && x < 14, X[y - 1, x - 1, c], 0)
S[y < 11, x < 13, f < 19] = sum(r < 3, s < 3, c < 17) P[y + r, x + s, c] * W[f, c, r, s]
output Y[y < 11, x < 13, f < 19] = max(S[y, x, f] + bias[f], 0))";

std::vector<float> interpreted(const Computation& computation) {
  std::vector<std::vector<float>> buffers;
  std::vector<void*> arguments;
  for (const Tensor& tensor : computation.arguments()) {
    std::vector<float>& buffer = buffers.emplace_back(tensor.footprint());
    for (size_t i = 0; i < buffer.size(); ++i)
      buffer[i] = std::sin(static_cast<float>((i * i % 1009) + buffers.size()));
    arguments.push_back(buffer.data());
  }
  interpret(computation, arguments);
  return buffers.back();
}

/// Also through text, as variants reach the worker.
void expect_same_results(std::string_view text, size_t count) {
  const Computation direct = parse_computation(text);
  const std::vector<float> expected = interpreted(direct);
  const std::vector<Variant> variants = variants_of(direct);
  EXPECT_EQ(variants.size(), count);
  for (const auto& [name, variant] : variants) {
    const Computation read = parse_computation(to_text(variant));
    EXPECT_EQ(to_text(read), to_text(variant));
    EXPECT_THAT(interpreted(read),
                ::testing::Pointwise(::testing::FloatNear(2e-5F * std::ranges::max(expected)), expected));
  }
}

TEST(Winograd, TakesPaddingEpiloguesAndPartialTiles) { expect_same_results(kPadded, 2); }

TEST(Winograd, TakesOtherWindows) {
  // Five taps, two samples, and channels first.
  expect_same_results(
      "input X: f32[2, 16, 25]\nconst W: f32[16, 16, 5]\n"
      "output Y[n < 2, f < 16, x < 21] = sum(c < 16, r < 5) W[f, c, r] * X[n, c, x + r]",
      1);
  // Dilated, and grouped.
  expect_same_results(
      "input X: f32[11, 12, 32]\nconst W: f32[3, 3, 16, 32]\noutput Y[y < 7, x < 8, f < 32] = "
      "sum(r < 3, s < 3, c < 16) X[y + 2 * r, x + 2 * s, f / 16 * 16 + c] * W[r, s, c, f]",
      1);
  // The phases of a transposed convolution.
  expect_same_results(
      "input X: f32[5, 28, 16]\nconst W: f32[4, 4, 16, 16]\noutput Y[y < 3, a < 2, x < 26, b < 2, f < 16] = "
      "sum(r < 2, s < 2, c < 16) X[y + a + r, x + b + s, c] * W[3 - a - 2 * r, 3 - b - 2 * s, c, f]",
      1);
  expect_same_results(
      "input X: f32[6, 6, 6, 16]\nconst W: f32[3, 3, 3, 16, 16]\noutput Y[z < 4, y < 4, x < 4, f < 16] = "
      "sum(q < 3, r < 3, s < 3, c < 16) X[z + q, y + r, x + s, c] * W[q, r, s, c, f]",
      1);
}

TEST(Winograd, KeepsTheHintsOfOtherStagesValid) {
  expect_same_results(R"(input X: f32[32, 16]
const W: f32[3, 16, 16]
A[x < 32, c < 16] = sum(k < 16) X[x, k] * W[0, k, c]
hint A inline
P[x < 32, c < 16] = select(A[x, c] > 0, A[x, c], 0.1 * A[x, c])
output Y[x < 30, f < 16] = sum(r < 3, c < 16) P[x + r, c] * W[r, c, f])",
                      2);
}

TEST(Winograd, LeavesWhatItCannotSpeedUp) {
  for (const std::string_view text : {"input X: f32[66, 16]\ninput W: f32[3, 16, 16]\noutput Y[x < 64, f < "
                                      "16] = sum(r < 3, c < 16) X[x + r, c] * W[r, c, f]",
                                      "input X: f32[130, 16]\nconst W: f32[3, 16, 16]\noutput Y[x < 64, f < "
                                      "16] = sum(r < 3, c < 16) X[2 * x + r, c] * W[r, c, f]",
                                      "input X: f32[66, 16]\nconst W: f32[3, 16, 16]\noutput Y[x < 64, f < "
                                      "16] = max(r < 3, c < 16) X[x + r, c] * W[r, c, f]",
                                      "input X: f32[66, 16]\nconst W: f32[3, 16]\noutput Y[x < 64, c < 16] = "
                                      "sum(r < 3) X[x + r, c] * W[r, c]"}) {
    EXPECT_TRUE(variants_of(parse_computation(text)).empty()) << text;
  }
}

TEST(Winograd, SchedulesAreRightAndFoldTheMatrices) {
  const Computation variant = variants_of(parse_computation(kPadded)).front().computation;
  const CheckOptions options{.relative_error = 1e-4, .absolute_error = 1e-2};
  const DerivedSketch derived = derive_sketches(variant, options.target).front();
  std::mt19937_64 random(1);
  for (const autotune::Point& point : {derived.suggested, derived.sketch.space.sample(random)}) {
    const Schedule schedule = derived.sketch.fill(point);
    EXPECT_TRUE(matches_interpreter(variant, schedule, options));
    EXPECT_THAT(to_text(lower(variant, schedule, options.target).run), Not(HasSubstr("==")));
  }
}

}  // namespace
}  // namespace lw::testing
