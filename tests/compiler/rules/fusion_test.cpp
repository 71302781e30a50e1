// Tile-and-fuse on pipelines that no rule was written for, and the wordings that must not matter.

#include <gmock/gmock.h>

#include "compiler/codegen/kernel_check.h"
#include "compiler/ir/dice.h"
#include "compiler/ir/printer.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/targets.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Computation at_size(std::string_view text, int height, int width) {
  return lang::parse_computation(fmt::format("size H = {}, W = {}\n{}", height, width, text));
}

std::string steps_of(const Computation& computation) {
  return to_text(rules::default_schedule(computation, kAvx2));
}

std::string loops_of(const Computation& computation) {
  return lower::to_text(lower::lower(computation, rules::default_schedule(computation, kAvx2), kAvx2).run);
}

/// Every sketch, at its suggested point and at random ones. Further points must at least be legal.
void expect_space_is_right(const Computation& computation, int samples = 2) {
  constexpr int kLegalPoints = 20;
  const CheckOptions options{.relative_error = 1e-5, .absolute_error = 1e-4};
  std::mt19937_64 random(computation.tensors.size());
  for (const rules::DerivedSketch& derived : rules::derive_sketches(computation, options.target)) {
    const Sketch& sketch = derived.sketch;
    ASSERT_TRUE(sketch.space.contains(derived.suggested)) << to_text(computation) << to_text(sketch);
    EXPECT_TRUE(matches_interpreter(computation, sketch.fill(derived.suggested), options));
    for (int n = 0; n < kLegalPoints; ++n) {
      const Schedule schedule = sketch.fill(sketch.space.sample(random));
      EXPECT_NO_THROW(replay(computation, schedule)) << to_text(computation) << to_text(schedule);
      EXPECT_TRUE(n >= samples ? ::testing::AssertionSuccess()
                               : matches_interpreter(computation, schedule, options));
    }
  }
}

constexpr std::string_view kTwoStencils = R"(input I: f32[H + 4, W + 4]
A[y < H + 2, x < W + 2] = sum(r < 3, s < 3) I[y + r, x + s] * I[y + r, x + s]
output R[y < H, x < W] = sum(r < 3, s < 3) A[y + r, x + s])";

TEST(TileAndFuse, AStencilKeepsAFewRowsOfTheOneBeforeIt) {
  const Computation large = at_size(kTwoStencils, 2000, 1000);
  const lower::Program program = lower::lower(large, rules::default_schedule(large, kAvx2), kAvx2);
  EXPECT_THAT(steps_of(large), HasSubstr("compute_sliding A at R.y.piece"));
  EXPECT_LE(program.buffer("A").bytes(), kAvx2.l2_bytes / 2);
  expect_space_is_right(at_size(kTwoStencils, 37, 45));
}

TEST(TileAndFuse, EveryPlaceOfAProducerIsInTheSpace) {
  const Computation blur = at_size(R"(input I: f32[H + 2, W]
A[y < H + 2, x < W] = sqrt(I[y, x] * I[y, x] + 1)
output R[y < H, x < W] = A[y, x] + A[y + 1, x] + A[y + 2, x])",
                                   2000, 1000);
  const std::string sketch = to_text(rules::derive_sketches(blur, kAvx2).front().sketch);
  for (const char* line :
       {"inline A when", "compute A at R.x when", "compute A at R.y.piece when",
        "compute_sliding A at R.y.piece when", "parallel A.y when", "hole R.lanes", "hole R.y.tile"})
    EXPECT_THAT(sketch, HasSubstr(line));
}

TEST(TileAndFuse, TheVectorAxisAndThreadsAreHoles) {
  const Computation sums = at_size("input I: f32[H, W]\noutput R[y < H] = sum(x < W) I[y, x]", 200, 200);
  const std::string sketch = to_text(rules::derive_sketches(sums, kAvx2).front().sketch);
  EXPECT_THAT(sketch, HasSubstr("hole R.vector_axis in {1, 2}"));
  EXPECT_THAT(sketch, HasSubstr("hole R.threads in {0, 1}"));
}

TEST(TileAndFuse, TwoProductsReadTheirMatrixOnce) {
  constexpr std::string_view kAtax = R"(input A: f64[H, W]
input X: f64[W]
T[i < H] = sum(j < W) A[i, j] * X[j]
output Y[j < W] = sum(i < H) A[i, j] * T[i])";
  EXPECT_THAT(steps_of(at_size(kAtax, 3000, 2000)), HasSubstr("compute T at Y_parts.i.piece"));
  expect_space_is_right(at_size(kAtax, 271, 67));
}

/// Stages that each read earlier ones at small offsets, with strides, clamps, taps and rows' totals.
std::string random_pipeline(Dice& dice) {
  std::string text = "input S0: i32[H, W]\n";
  const int64_t stages = dice.between(2, 5);
  for (int64_t stage = 1; stage <= stages; ++stage) {
    const auto index = [&](std::string_view axis, std::string_view tap, std::string_view size) {
      const std::string moved = dice.one_in(6)   ? fmt::format("{} / 2", axis)
                                : dice.one_in(8) ? fmt::format("2 * {}", axis)
                                                 : std::string(axis);
      return fmt::format("min(max({} + {} - {}, 0), {} - 1)", moved, tap, dice.between(0, 2), size);
    };
    const auto read = [&](int64_t source, std::string_view down, std::string_view across) {
      return fmt::format("S{}[{}, {}]", source, index("y", down, "H"),
                         dice.one_in(2) ? "x" : index("x", across, "W"));
    };
    std::string value =
        fmt::format("{} * 3 + {}", read(stage - 1, "0", "1"), read(dice.between(0, stage - 1), "2", "0"));
    if (dice.one_in(2)) value = fmt::format("sum(r < 3, s < 2) {}", read(stage - 1, "r", "s"));
    if (dice.one_in(6)) value = fmt::format("S{0}[y, x] - (max(k < W) S{0}[y, k])", stage - 1);
    text += fmt::format("{}S{}[y < H, x < W] = {}\n", stage == stages || dice.one_in(8) ? "output " : "",
                        stage, value);
  }
  return text;
}

class RandomPipelines : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Groups, RandomPipelines, ::testing::Range(0, 4));

TEST_P(RandomPipelines, HaveRightSketches) {
  constexpr int64_t kSeedsInGroup = 3;
  const int64_t first = (int64_t{GTEST_FLAG_GET(random_seed)} << 16) + (GetParam() * kSeedsInGroup);
  for (int64_t seed = first; seed < first + kSeedsInGroup; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const std::string text = random_pipeline(dice);
    expect_space_is_right(
        at_size(text, static_cast<int>(dice.between(20, 70)), static_cast<int>(dice.between(9, 90))), 1);
  }
}

TEST(Wordings, AllHistogramsAreScattersOnThreads) {
  for (const std::string_view term :
       {"select(b == i64(I[y, x]), i32(1), 0)", "select(i64(I[y, x]) == b, i32(1), 0)",
        "i32(i64(I[y, x]) == b)", "select(i64(I[y, x]) != b, 0, i32(1))",
        "select(i32(I[y, x]) == i32(b), i32(1), 0)", "select(i64(I[y, x]) - b == 3, i32(1), 0)",
        "i32(I[y, x]) * i32(b == i64(I[y, x]))", "i32(i8(I[y, x]) == i8(b - 128))",
        "i32(3 * b <= i64(I[y, x]) - 5 && i64(I[y, x]) < 3 * b + 8)"}) {
    SCOPED_TRACE(term);
    const std::string text =
        fmt::format("input I: u8[H, W]\noutput Hist[b < 256] = sum(y < H, x < W) {}", term);
    // The rows do not divide evenly among the parts.
    const Computation histogram = at_size(text, 211, 130);
    EXPECT_THAT(steps_of(histogram), HasSubstr("parallel Hist_parts.part"));
    EXPECT_THAT(loops_of(histogram), Not(HasSubstr("==")));
    EXPECT_TRUE(
        matches_interpreter(histogram, rules::default_schedule(histogram, CheckOptions().target), {}));
  }
}

TEST(Wordings, AFloatNamesABinOnlyIfItIsWhole) {
  const Computation histogram =
      at_size("input I: u8[H, W]\noutput Hist[b < 256] = sum(y < H, x < W) i32(f32(I[y, x]) / 2 == f32(b))",
              211, 130);
  EXPECT_THAT(steps_of(histogram), HasSubstr("parallel Hist_parts.part"));
  EXPECT_TRUE(matches_interpreter(histogram, rules::default_schedule(histogram, CheckOptions().target), {}));
}

TEST(Wordings, AClampIsPeeledOffTheInterior) {
  constexpr std::string_view kBlur =
      "input I: f32[H, W]\noutput R[y < H, x < W] = sum(s < 5) I[y, min(max(x + s - 2, 0), W - 1)]";
  EXPECT_THAT(loops_of(at_size(kBlur, 1, 400)), HasSubstr("I[%lane + R.x * 8 - 2]"));
  expect_space_is_right(at_size(kBlur, 3, 45));
}

TEST(Wordings, MirrorsAndWrapsArePeeledOffTheInterior) {
  for (const std::string_view index :
       {"(x + s - 2) % W", "W - 1 - abs(W - 1 - abs(x + s - 2))",
        "select(x + s - 2 >= 0, select(x + s - 2 < W, x + s - 2, 2 * W - x - s), 2 - x - s)"}) {
    SCOPED_TRACE(index);
    const std::string text =
        fmt::format("input I: f32[H, W]\noutput R[y < H, x < W] = sum(s < 5) I[y, {}]", index);
    EXPECT_THAT(loops_of(at_size(text, 1, 400)), HasSubstr("I[%lane + R.x * 8 - 2]"));
    expect_space_is_right(at_size(text, 3, 45));
  }
}

TEST(TileAndFuse, AStageThatEachStepNeedsWholeIsNotComputedThere) {
  constexpr std::string_view kWrapping = R"(input I: i16[H, W, 8]
A[y < H, x < W, c < 8] = max(r < 3, s < 3) I[(y + r) % H, (x / 2 - 2 + s) % W, (c + 1) % 8]
B[y < 2 * H, x < W, c < 8] = A[y / 2 % H, (x / 2 - 1) % W, c]
output R[y < H, x < W, c < 8] = B[(2 * y - 1) % (2 * H), (x - 3) % W, (c + 1) % 8] + B[2 * y, (x - 2) % W, (c + 1) % 8])";
  EXPECT_THAT(steps_of(at_size(kWrapping, 3, 700)), Not(HasSubstr("compute A at R.c\n")));
}

TEST(Wordings, VectorsRunOverPixelsAndNotOverThreeChannels) {
  for (const std::string_view stage :
       {"R[y < H, x < W, c < 3] = I[y, min(x + 1, W - 1), c] * G[c]",
        "R[y < H, x < W, c < 3] = I[y, x, 2 - c]", "R[y < H, x < W] = sum(c < 3) I[y, x, c] * G[c]"}) {
    SCOPED_TRACE(stage);
    const std::string text = fmt::format("input I: f32[H, W, 3]\ninput G: f32[3]\noutput {}", stage);
    const std::string loops = loops_of(at_size(text, 8, 64));
    EXPECT_THAT(loops, HasSubstr("<8> R[%lane + "));
    EXPECT_THAT(loops, Not(HasSubstr("<3> ")));
    expect_space_is_right(at_size(text, 5, 37));
  }
}

TEST(Wordings, NarrowTypesGetAllLanes) {
  const auto loops_for = [](std::string_view value) {
    return loops_of(at_size(fmt::format("input I: u8[H, W]\noutput R[y < H, x < W] = {}", value), 4, 256));
  };
  EXPECT_THAT(loops_for("max(I[y, x], 7)"), HasSubstr("<32> R["));
  EXPECT_THAT(loops_for("u8(u16(I[y, x]) * 3 / 4)"), HasSubstr("<16> R["));
  EXPECT_THAT(loops_for("u8(f32(I[y, x]) * 0.7)"), HasSubstr("<8> R["));
}

TEST(Wordings, AMaskOnTheTermsBoundsTheReduction) {
  for (const std::string_view term :
       {"select(k <= i, A[i, k] * B[k, j], 0)", "select(k > i, 0, A[i, k] * B[k, j])",
        "select(abs(i - k) < 4, A[i, k] * B[k, j], 0)", "select(k / 16 == i / 16, A[i, k] * B[k, j], 0)"}) {
    const std::string text =
        fmt::format("input A: f32[H, H]\ninput B: f32[H, W]\noutput C[i < H, j < W] = sum(k < H) {}", term);
    EXPECT_THAT(loops_of(at_size(text, 96, 64)), ::testing::ContainsRegex("for C.k[.a-z]* in [^:]*C.i"));
    expect_space_is_right(at_size(text, 43, 29));
  }
}

TEST(Wordings, AMaskOnTheResultsSkipsTheirSums) {
  constexpr std::string_view kLower = R"(input A: f32[H, W]
P[i < H, j < H] = sum(k < W) A[i, k] * A[j, k]
output D[i < H, j < H] = select(j <= i, P[i, j], 7))";
  const Computation lower = at_size(kLower, 12, 64);
  const Schedule plain = lang::parse_schedule("inline P");
  EXPECT_THAT(lower::to_text(lower::lower(lower, plain, kAvx2).run), HasSubstr("for D.j in 0 .. D.i + 1:"));
  expect_space_is_right(at_size(kLower, 43, 29));
}

TEST(TileAndFuse, ALongChainOfUnrolledStagesIsPlannedStageByStage) {
  // Following every path through these stages would never end.
  std::string text = "input S0: i32[2, W]\n";
  for (int stage = 1; stage <= 40; ++stage) {
    text += fmt::format("{0}S{1}[c < 2, x < W] = S{2}[c, x] - S{2}[1 - c, W - 1 - x]\nhint S{1} unroll c\n",
                        stage == 40 ? "output " : "", stage, stage - 1);
  }
  const Computation chain = at_size(text, 1, 16);
  EXPECT_TRUE(matches_interpreter(chain, rules::default_schedule(chain, CheckOptions().target), {}));
}

TEST(Wordings, AMapsOperandIsCachedOverAFusedLoop) {
  constexpr std::string_view kText = R"(input I: f32[64]
A[i < 16, j < 4] = I[i * 4 + j] * 2
output R[a < 64] = A[a / 4, a % 4])";
  EXPECT_TRUE(matches_interpreter(at_size(kText, 1, 1), lang::parse_schedule(R"(split R.a by 4 into o, i
split o by 4 into oo, oi
fuse oo, oi into f
cache_operand A in R as T)"),
                                  {}));
}

TEST(Wordings, GatheredConstantsAreTabulatedAtLoad) {
  constexpr std::string_view kTwiddles = R"(input I: f32[H, W]
const C: f32[1024]
output R[b < H, i < W] = I[b, i] * C[i % 16 * 64])";
  EXPECT_THAT(loops_of(at_size(kTwiddles, 8, 64)), Not(HasSubstr(" C[")));
  expect_space_is_right(at_size(kTwiddles, 5, 37));
}

}  // namespace
}  // namespace lw::testing
