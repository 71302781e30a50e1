#include "frontend/ops/variants.h"

#include <gmock/gmock.h>

#include <cmath>

#include "compiler/codegen/kernel_check.h"
#include "compiler/ir/interpreter.h"
#include "compiler/ir/printer.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/targets.h"
#include "compiler/rules/variant_choice.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

using namespace lw::rules;

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kPaddedConvolution = R"(input X: f32[11, 13, 17]
const W: f32[19, 17, 3, 3]
const bias: f32[19]
P[y < 13, x < 15, c < 17] = select(y >= 1 && y < 12 && x >= 1 && x < 14, X[y - 1, x - 1, c], 0)
S[y < 11, x < 13, f < 19] = sum(r < 3, s < 3, c < 17) P[y + r, x + s, c] * W[f, c, r, s]
output Y[y < 11, x < 13, f < 19] = max(S[y, x, f] + bias[f], 0))";

constexpr std::string_view kStrided = R"(input X: f32[2, 17, 17, 16]
const W: f32[3, 3, 16, 16]
output Y[n < 2, y < 8, x < 8, f < 16] = sum(r < 3, s < 3, c < 16) X[n, 2 * y + r, 2 * x + s, c] * W[r, s, c, f])";

Task square_convolution(int64_t side, int64_t channels) {
  return ops::with_variants(with_canonical_names(lang::parse_computation(fmt::format(
      "input X: f32[{0} + 2, {0} + 2, {1}]\nconst W: f32[3, 3, {1}, {1}]\n"
      "output Y[y < {0}, x < {0}, f < {1}] = sum(r < 3, s < 3, c < {1}) X[y + r, x + s, c] * W[r, s, c, f]",
      side, channels))));
}

lower::Signature default_signature(const Computation& computation, const Target& target) {
  return lower::lower(computation, default_schedule(computation, target), target).signature;
}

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
  const Computation direct = lang::parse_computation(text);
  const std::vector<float> expected = interpreted(direct);
  const std::vector<ops::Variant> variants = ops::variants_of(direct);
  EXPECT_EQ(variants.size(), count);
  for (const auto& [name, variant, guard, replaces] : variants) {
    const Computation read = lang::parse_computation(to_text(variant));
    EXPECT_EQ(to_text(read), to_text(variant));
    EXPECT_THAT(interpreted(read),
                ::testing::Pointwise(::testing::FloatNear(2e-5F * std::ranges::max(expected)), expected));
  }
}

TEST(Winograd, TakesPaddingEpiloguesAndPartialTiles) { expect_same_results(kPaddedConvolution, 2); }

TEST(Winograd, TakesOtherWindows) {
  // Five taps, two samples, and channels first.
  expect_same_results(
      "input X: f32[2, 16, 25]\nconst W: f32[16, 16, 5]\n"
      "output Y[n < 2, f < 16, x < 21] = sum(c < 16, r < 5) W[f, c, r] * X[n, c, x + r]",
      3);
  // Seven taps down the columns.
  expect_same_results(
      "input X: f32[14, 5, 16]\nconst W: f32[7, 16, 16]\n"
      "output Y[y < 8, x < 5, f < 16] = sum(r < 7, c < 16) X[y + r, x, c] * W[r, c, f]",
      2);
  expect_same_results(kStrided, 2);
  // Dilated, and grouped.
  expect_same_results(
      "input X: f32[11, 12, 32]\nconst W: f32[3, 3, 16, 32]\noutput Y[y < 7, x < 8, f < 32] = "
      "sum(r < 3, s < 3, c < 16) X[y + 2 * r, x + 2 * s, f / 16 * 16 + c] * W[r, s, c, f]",
      1);
  // The phases of a transposed convolution.
  expect_same_results(
      "input X: f32[5, 28, 16]\nconst W: f32[4, 4, 16, 16]\noutput Y[y < 3, a < 2, x < 26, b < 2, f < 16] = "
      "sum(r < 2, s < 2, c < 16) X[y + a + r, x + b + s, c] * W[3 - a - 2 * r, 3 - b - 2 * s, c, f]",
      2);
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
                                      "input X: f32[194, 16]\nconst W: f32[3, 16, 16]\noutput Y[x < 64, f < "
                                      "16] = sum(r < 3, c < 16) X[3 * x + r, c] * W[r, c, f]",
                                      "input X: f32[66, 16]\nconst W: f32[3, 16, 16]\noutput Y[x < 64, f < "
                                      "16] = max(r < 3, c < 16) X[x + r, c] * W[r, c, f]",
                                      "input X: f32[66, 16]\nconst W: f32[3, 16]\noutput Y[x < 64, c < 16] = "
                                      "sum(r < 3) X[x + r, c] * W[r, c]"}) {
    EXPECT_TRUE(ops::variants_of(lang::parse_computation(text)).empty()) << text;
  }
}

TEST(Winograd, SchedulesAreRightAndFoldTheMatrices) {
  constexpr std::string_view kDilated =
      "input X: f32[13, 15, 16]\nconst W: f32[3, 3, 16, 16]\noutput Y[y < 9, x < 11, f < 16] = "
      "sum(r < 3, s < 3, c < 16) X[y + 2 * r, x + 2 * s, c] * W[r, s, c, f]";
  const CheckOptions options{.relative_error = 1e-4, .absolute_error = 1e-2};
  std::mt19937_64 random(1);
  for (const std::string_view text : {kPaddedConvolution, kStrided, kDilated}) {
    const Computation variant = ops::variants_of(lang::parse_computation(text)).back().computation;
    const std::vector<DerivedSketch> sketches = derive_sketches(variant, options.target);
    for (const DerivedSketch& derived : std::span(sketches).first(2)) {
      EXPECT_TRUE(
          matches_interpreter(variant, derived.sketch.fill(derived.sketch.space.sample(random)), options));
      const Schedule schedule = derived.sketch.fill(derived.suggested);
      EXPECT_TRUE(matches_interpreter(variant, schedule, options));
      EXPECT_THAT(lower::to_text(lower::lower(variant, schedule, options.target).run), Not(HasSubstr("==")));
    }
  }
}

TEST(Winograd, EverySampledScheduleIsLegal) {
  std::mt19937_64 random(2);
  const Computation variant = square_convolution(30, 80).variants[1];
  for (const DerivedSketch& derived : derive_sketches(variant, kAvx2)) {
    for (int sample = 0; sample < 4; ++sample)
      EXPECT_NO_THROW(replay(variant, derived.sketch.fill(derived.sketch.space.sample(random))));
  }
}

TEST(Winograd, BatchesKeepWhatPassesBetweenStagesInTheCache) {
  const Computation small = square_convolution(56, 32).variants[1];
  const Computation large = square_convolution(448, 32).variants[1];
  for (const Computation& variant : {small, large})
    EXPECT_LE(default_signature(variant, kAvx2).per_worker_bytes, kAvx2.l2_bytes);
  const std::string loops = lower::to_text(lower::lower(large, default_schedule(large, kAvx2), kAvx2).run);
  EXPECT_EQ(loops.find("parallel"), loops.rfind("parallel"));
}

TEST(Winograd, ABatchComputesOnlyItsOwnTiles) {
  // Samples, strides, dilations and groups all make it harder to see which those are.
  for (const std::string_view read :
       {"2 * y + r, 2 * x + s, c", "y + 6 * r, x + 6 * s, c", "y + r, x + s, f / 16 * 16 + c"}) {
    for (const int side : {14, 21, 28, 65}) {
      const Computation direct = lang::parse_computation(
          fmt::format("input X: f32[8, 140, 140, 32]\nconst W: f32[3, 3, 16, 32]\noutput "
                      "Y[n < 8, y < {0}, x < {0}, f < 32] = "
                      "sum(r < 3, s < 3, c < 16) X[n, {1}] * W[r, s, c, f]",
                      side, read));
      for (const auto& [name, variant, guard, replaces] : ops::variants_of(direct)) {
        const LoopTree tree = replay(variant, default_schedule(variant, kAvx2));
        for (const auto& [block, path] : tree.blocks()) {
          double points = 1;
          for (const Loop* loop : path) points *= static_cast<double>(loop->extent);
          if (path.front()->owner != "y0" || block->stage.name() == "y0") continue;
          // Remainders of batches and of register tiles add a little.
          EXPECT_LE(points, 1.5 * points_of(block->stage.all_axes())) << read << " " << side << " " << name;
        }
      }
    }
  }
}

TEST(Winograd, TheDefaultWeighsMultiplicationsAgainstReadingWeights) {
  EXPECT_EQ(default_variant(square_convolution(56, 64), kAvx2), 1);
  const Task few_tiles = square_convolution(10, 512);
  EXPECT_EQ(ops::variants_of(few_tiles.variants.front()).at(default_variant(few_tiles, kAvx2) - 1).name,
            "winograd4");
}

TEST(Winograd, IsNoDefaultWhenRuledOutOrUnderACap) {
  const Task task = square_convolution(56, 64);
  Target target = kAvx2;
  target.allows_variants = false;
  EXPECT_EQ(allowed_variants(task, target).size(), 1);
  EXPECT_EQ(default_variant(task, target), 0);
  target = kAvx2;
  target.max_scratch_bytes = 1 << 16;
  EXPECT_EQ(default_variant(task, target), 0);
}

}  // namespace
}  // namespace lw::testing
