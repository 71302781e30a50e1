#include "compiler/rules/derive.h"

#include <gmock/gmock.h>

#include "compiler/codegen/kernel_check.h"
#include "compiler/codegen/random_computation.h"
#include "compiler/ir/printer.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/targets.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

using namespace lw::rules;

using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kDense =
    "input A: f32[M, K]\nconst B: f32[K, N]\nconst bias: f32[N]\nC[i < M, j < N] = sum(k < K) A[i, k] * B[k, "
    "j]\n"
    "E[i < M, j < N] = C[i, j] + bias[j]\noutput D[i < M, j < N] = max(E[i, j], 0)";
constexpr std::string_view kScores =
    "input Q: f32[3, M, K]\ninput T: f32[3, N, K]\noutput S[h < 3, i < M, j < N] = sum(k < K) Q[h, i, k] * "
    "T[h, j, k]";
constexpr std::string_view kPadded =
    "input X: f32[M, M, K]\nP[y < M + 2, x < M + 2, c < K] = select(y >= 1 && y <= M && x >= 1 && x <= M, "
    "X[y - 1, x - 1, c], 0)\n";
constexpr std::string_view kConvolution =
    "const W: f32[N, K, 3, 3]\noutput Y[y < M, x < M, o < N] = sum(r < 3, s < 3, c < K) P[y + r, x + s, c] * "
    "W[o, c, r, s]";
constexpr std::string_view kDepthwise =
    "const W: f32[K, 3, 3]\noutput Y[y < M, x < M, c < K] = sum(r < 3, s < 3) P[y + r, x + s, c] * W[c, r, "
    "s]";
constexpr std::string_view kGrouped =
    "const W: f32[3 * N, K / 3, 3, 3]\n"
    "output Y[y < M, x < M, o < 3 * N] = sum(r < 3, s < 3, c < K / 3) P[y + r, x + s, o / N * (K / 3) + c] * "
    "W[o, c, r, s]";
constexpr std::string_view kSoftmax =
    "input X: f32[M, N]\ntop[i < M] = max(k < N) X[i, k]\nE[i < M, j < N] = exp(X[i, j] - top[i])\n"
    "total[i < M] = sum(k < N) E[i, k]\noutput Y[i < M, j < N] = E[i, j] / total[i]";
constexpr std::string_view kAttention =
    "input Q: f32[2, M, K]\ninput T: f32[2, N, K]\ninput V: f32[2, N, K]\n"
    "S[h < 2, i < M, j < N] = sum(k < K) Q[h, i, k] * T[h, j, k]\ntop[h < 2, i < M] = max(k < N) S[h, i, k]\n"
    "E[h < 2, i < M, j < N] = exp(S[h, i, j] - top[h, i])\ntotal[h < 2, i < M] = sum(k < N) E[h, i, k]\n"
    "O[h < 2, i < M, d < K] = sum(k < N) E[h, i, k] * V[h, k, d]\n"
    "output Y[h < 2, i < M, d < K] = O[h, i, d] / total[h, i]";

Computation sized(std::string_view text, int m, int n, int k, std::string_view more = "") {
  return lang::parse_computation(fmt::format("size M = {}, N = {}, K = {}\n{}{}", m, n, k, text, more));
}

std::string default_text(const Computation& computation, const Target& target = kAvx2) {
  return to_text(default_schedule(computation, target));
}

void expect_points_are_right(const Computation& computation, int samples, const CheckOptions& options = {}) {
  std::mt19937_64 random(computation.tensors.size());
  for (const auto& [sketch, suggested, cycles, roles, rules] : derive_sketches(computation, options.target)) {
    ASSERT_TRUE(sketch.space.contains(suggested)) << to_text(computation) << to_text(sketch);
    EXPECT_TRUE(matches_interpreter(computation, sketch.fill(suggested), options));
    for (int n = 0; n < samples && sketch.space.size() > 1; ++n) {
      EXPECT_TRUE(matches_interpreter(computation, sketch.fill(sketch.space.sample(random)), options));
    }
  }
}

TEST(Derive, DenseLayersAreRight) { expect_points_are_right(sized(kDense, 9, 27, 263), 6); }
TEST(Derive, ProductsOfTwoInputsAreRight) { expect_points_are_right(sized(kScores, 19, 37, 29), 6); }
TEST(Derive, AttentionIsRightAndGoesAFewRowsAtATime) {
  const Computation attention = sized(kAttention, 23, 19, 16);
  EXPECT_THAT(default_text(attention), HasSubstr("compute S at Y.i.piece"));
  expect_points_are_right(attention, 1, {.absolute_error = 1e-4});
}
TEST(Derive, ConvolutionsAreRight) { expect_points_are_right(sized(kPadded, 5, 19, 30, kConvolution), 5); }
TEST(Derive, DepthwiseConvolutionsAreRight) {
  expect_points_are_right(sized(kPadded, 11, 1, 19, kDepthwise), 2);
}
TEST(Derive, APrologueIsComputedOnceInsideTheProductsChunks) {
  constexpr std::string_view kActivated =
      "input X: f32[M, M, K]\nconst S: f32[K]\nconst W: f32[N, K]\n"
      "P[p < M * M, c < K] = max(X[p / M, p % M, c] * S[c], 0)\n"
      "output Y[y < M, x < M, o < N] = sum(c < K) P[y * M + x, c] * W[o, c]";
  expect_points_are_right(sized(kActivated, 7, 27, 263), 6);
  EXPECT_THAT(default_text(sized(kActivated, 30, 100, 200)), HasSubstr("compute P at Y.x.all.tile"));
  const std::string few_rows = default_text(sized(kActivated, 8, 128, 900));
  EXPECT_THAT(few_rows, HasSubstr("compute P at"));
  EXPECT_THAT(few_rows, HasSubstr("split Y.o.o by 8"));
}
TEST(Derive, EachThreadSumsItsOwnRowsOfAnImage) {
  const Computation total =
      sized("input X: f32[M, N, K]\noutput Y[c < K] = sum(y < M, x < N) X[y, x, c]", 29, 31, 44);
  EXPECT_THAT(default_text(total), HasSubstr("rfactor Y.y in 2"));
  EXPECT_THAT(default_text(total), HasSubstr("parallel Y_parts.part"));
  expect_points_are_right(total, 3);
}
TEST(Derive, GroupedConvolutionsAreRightAndReadWholeVectors) {
  for (const int group : {11, 16}) {
    const Computation grouped = sized(kPadded, 5, group, 15, kGrouped);
    expect_points_are_right(grouped, 2);
    const std::string loops =
        lower::to_text(lower::lower(grouped, default_schedule(grouped, kAvx2), kAvx2).run);
    EXPECT_THAT(loops, HasSubstr("W_panels[%lane + "));
    EXPECT_THAT(loops, Not(HasSubstr("%lane / ")));
  }
}
TEST(Derive, NarrowResultsGetVectorsAlongTheirSums) {
  const Computation narrow = sized(kPadded, 7, 3, 70, kConvolution);
  expect_points_are_right(narrow, 1);
  EXPECT_THAT(default_text(narrow), HasSubstr("vectorize Y.c.i"));
}
TEST(Derive, SoftmaxIsRight) {
  expect_points_are_right(sized(kSoftmax, 67, 131, 1), 2, {.relative_error = 1e-5});
}

class RandomComputations : public ::testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Groups, RandomComputations, ::testing::Range(0, 4));

TEST_P(RandomComputations, HaveRightSketches) {
  constexpr int64_t kSeedsInGroup = 25;
  const int64_t first = (int64_t{GTEST_FLAG_GET(random_seed)} << 16) + (GetParam() * kSeedsInGroup);
  for (int64_t seed = first; seed < first + kSeedsInGroup; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    expect_points_are_right(random_computation(dice), 1);
  }
}

TEST(Derive, ATranspositionGoesThroughTiles) {
  const Computation transposition =
      sized("input X: f32[N, M]\noutput Y[i < M, j < N] = X[j, i] * 2", 67, 131, 1);
  expect_points_are_right(transposition, 1);
  EXPECT_THAT(default_text(transposition), HasSubstr("compute X_tile at Y.j.o"));
}

TEST(Derive, ACheckStaysInsideItsSelect) {
  expect_points_are_right(
      lang::parse_computation("input A: f32[4, 64, 8]\nT[i < 4, j < 64] = sum(k < 8) A[i, j, k]\n"
                              "output D[i < 5, j < 64] = select(i < 4, T[checked(i, 4), j], 0)"),
      1);
}

TEST(Derive, AChainThatDoublesAtEachStageStaysSmall) {
  std::string text = "input T0: i64[9]\n";
  for (int n = 1; n <= 40; ++n)
    text += fmt::format("T{0}[i < 9] = select(T{1}[i] < 0, T{1}[i] + 5, T{1}[i] * 2)\n", n, n - 1);
  expect_points_are_right(lang::parse_computation(text + "output Y[i < 9] = T40[i]"), 0);
}

TEST(Derive, HugeExtentsHaveSchedules) {
  EXPECT_THAT(default_text(lang::parse_computation("output Y[i < 4294967296] = f32(i)")),
              HasSubstr("parallel"));
}

TEST(Derive, ADenseLayerIsOneTiledStageOverPackedWeights) {
  const Computation dense = sized(kDense, 384, 512, 256);
  const lower::Program program = lower::lower(dense, default_schedule(dense, kAvx2), kAvx2);
  EXPECT_EQ(program.signature.workspace_bytes(2), 0);
  EXPECT_EQ(program.signature.prepared_bytes.size(), 1);
  EXPECT_EQ(program.buffer("D.%tile0").elements, 12 * 8);
  EXPECT_THAT(lower::to_text(program.run), HasSubstr("parallel "));
}

TEST(Derive, TilesFitTheTargetsRegisters) {
  const Target wide{.isa = "avx512", .vector_bytes = 64, .vector_registers = 32, .threads = 2};
  const Computation dense = sized(kDense, 384, 512, 256);
  for (const Target& target : {kAvx2, wide}) {
    const Sketch sketch = derive_sketches(dense, target).front().sketch;
    std::mt19937_64 random(target.vector_bytes);
    int64_t most = 0;
    for (int n = 0; n < 20; ++n) {
      const lower::Program program = lower::lower(dense, sketch.fill(sketch.space.sample(random)), target);
      most = std::max(most, program.buffer("D.%tile0").bytes() / target.vector_bytes);
    }
    EXPECT_LE(most, target.vector_registers - 2);
    EXPECT_GT(most, target.vector_registers / 2);
  }
}

TEST(Derive, PaddingIsNeverAPassOverTheTensor) {
  EXPECT_THAT(default_text(sized(kPadded, 56, 64, 64, kConvolution)), HasSubstr("compute P at "));
  EXPECT_THAT(default_text(sized(kPadded, 56, 1, 64, kDepthwise)), HasSubstr("inline P"));
}

TEST(Derive, SoftmaxKeepsItsRowsInTheFirstLevelCache) {
  const Computation softmax = sized(kSoftmax, 512, 128, 1);
  EXPECT_LE(lower::lower(softmax, default_schedule(softmax, kAvx2), kAvx2).buffer("E").bytes(),
            kAvx2.l1_bytes / 2);
}

TEST(Derive, SmallWorkStaysOnOneThread) {
  EXPECT_THAT(default_text(sized(kSoftmax, 4, 16, 1)), Not(HasSubstr("parallel")));
}

}  // namespace
}  // namespace lw::testing
