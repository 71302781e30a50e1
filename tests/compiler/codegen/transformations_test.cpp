#include <gmock/gmock.h>

#include "compiler/codegen/kernel_check.h"
#include "compiler/lower/lower.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"
#include "support/base/error_text.h"

namespace lw::testing {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kScale = "input X: f32[7]\noutput Y[i < 7] = X[i] * 2";
constexpr std::string_view kGrid = "input X: f32[5, 3]\noutput Y[i < 3, j < 5] = X[j, i]";
constexpr std::string_view kRowSums = "input X: f32[4, 10]\noutput Y[i < 4] = sum(k < 10) X[i, k]";
constexpr std::string_view kPrefixSum =
    "input X: f32[9]\noutput P[i < 9]: f32 = select(i >= 1, P[i - 1], 0) + X[i]";
constexpr std::string_view kWave =
    "input X: i32[4, 5]\noutput U[i < 4, j < 5]: i32 = select(i >= 1 && j >= 1 && j < 4, U[i - 1, j + 1] - "
    "U[i, j - 1], X[i, j])";
constexpr std::string_view kDifference =
    "input X: f32[9]\nP[i < 9] = X[i] * 2\noutput Y[i < 8] = P[i + 1] - P[i]";
constexpr std::string_view kSiblings =
    "input X: f32[8]\noutput A[i < 8] = X[i] + 1\noutput B[i < 8] = A[i] * 2";

/// The lowered loops, once the values have been found right.
std::string loops(std::string_view computation, std::string_view schedule) {
  EXPECT_TRUE(matches_interpreter(computation, schedule, {.checks_unrolled_code = true}));
  return lower::to_text(
      lower::lower(lang::parse_computation(computation), lang::parse_schedule(schedule), {.vector_bytes = 32})
          .run);
}

std::string refusal(std::string_view computation, std::string_view schedule) {
  return error_text([&] { replay(lang::parse_computation(computation), lang::parse_schedule(schedule)); });
}

TEST(Transformation, Unroll) {
  EXPECT_EQ(loops(kScale, "split Y.i by 2 into a, b\nunroll b"),
            "for a in 0 .. 3:\n"
            "  Y[a * 2] = X[a * 2] * 2.0\n"
            "  Y[a * 2 + 1] = X[a * 2 + 1] * 2.0\n"
            "Y[6] = X[6] * 2.0\n");
}

TEST(Transformation, Peel) {
  EXPECT_EQ(loops("input X: f32[9]\noutput P[i < 9] = select(i >= 1, X[i - 1], 0) + X[i]",
                  "peel P.i first 1 last 2"),
            "P[0] = 0.0 + X[0]\n"
            "for P.i in 1 .. 7:\n"
            "  P[P.i] = X[P.i - 1] + X[P.i]\n"
            "for P.i in 7 .. 9:\n"
            "  P[P.i] = X[P.i - 1] + X[P.i]\n");
  EXPECT_THAT(refusal(kScale, "peel Y.i first 5 last 3"), HasSubstr("the last part must be from 0 to 2"));
}

TEST(Transformation, Vectorize) {
  EXPECT_EQ(loops(kScale, "vectorize Y.i"), "<7> Y[%lane] = X[%lane] * 2.0\n");
  EXPECT_THAT(refusal(kPrefixSum, "vectorize P.i"),
              HasSubstr("P[i] reads P[i - 1], so one iteration depends on another; leave it serial"));
}

TEST(Transformation, ParallelBlocks) {
  EXPECT_EQ(loops(kScale, "parallel_blocks Y.i over 2"),
            "parallel Y.i.part in 0 .. 2:\n"
            "  for Y.i in 0 .. min(4, Y.i.part * -4 + 7):\n"
            "    Y[Y.i + Y.i.part * 4] = X[Y.i + Y.i.part * 4] * 2.0\n");
  EXPECT_THAT(refusal(kPrefixSum, "parallel_blocks P.i over 2"),
              HasSubstr("one iteration depends on another"));
}

TEST(Transformation, ParallelRoundRobin) {
  const std::string text = loops(kScale, "parallel_round_robin Y.i over 2");
  EXPECT_THAT(text, HasSubstr("parallel Y.i.part in 0 .. 2:\n  for Y.i in 0 .. "));
  EXPECT_THAT(text, HasSubstr("Y[Y.i * 2 + Y.i.part] = "));
  EXPECT_THAT(refusal(kRowSums, "parallel_round_robin Y.k over 2"), HasSubstr("rfactor it first"));
}

TEST(Transformation, SoftwarePipeline) {
  constexpr std::string_view kChain =
      "input B: f32[6]\na[i < 6] = 2 * B[i]\nb[i < 6] = a[i] + 1\noutput c[i < 6] = b[i] / 2";
  EXPECT_THAT(loops(kChain, "software_pipeline c.i by 2"), HasSubstr("  a[0] = 2.0 * B[c.i * 2]\n"
                                                                     "  a[1] = 2.0 * B[c.i * 2 + 1]\n"
                                                                     "  b[0] = a[0] + 1.0\n"
                                                                     "  b[1] = a[1] + 1.0\n"
                                                                     "  c[c.i * 2] = b[0] / 2.0\n"
                                                                     "  c[c.i * 2 + 1] = b[1] / 2.0\n"));
  EXPECT_THAT(refusal(kScale, "software_pipeline Y.i by 2"), HasSubstr("nothing to overlap"));
}

TEST(Transformation, Interchange) {
  EXPECT_THAT(loops(kGrid, "reorder Y.j, Y.i"), HasSubstr("for Y.j in 0 .. 5:\n  for Y.i in 0 .. 3:\n"));
  EXPECT_THAT(refusal(kWave, "reorder U.j, U.i"), HasSubstr("U[i, j] reads U[i - 1, j + 1]"));
}

TEST(Transformation, Tile) {
  EXPECT_THAT(loops(kGrid, "tile Y.i, Y.j by 2, 2"),
              HasSubstr("for Y.i.o in 0 .. 2:\n  for Y.j.o in 0 .. 3:\n    for Y.i.i in 0 .. min(2, Y.i.o * "
                        "-2 + 3):\n      for Y.j.i"));
  EXPECT_THAT(refusal(kWave, "tile U.i, U.j by 2, 2"), HasSubstr("skew the loops first"));
}

TEST(Transformation, UnrollAndJam) {
  const std::string text = loops(kRowSums, "unroll_and_jam Y.i by 2");
  EXPECT_THAT(text, HasSubstr("  for Y.k in 0 .. 10:\n"
                              "    Y.%tile0[0] = Y.%tile0[0] + X[Y.i * 20 + Y.k]\n"
                              "    Y.%tile0[1] = Y.%tile0[1] + X[Y.i * 20 + Y.k + 10]\n"));
  EXPECT_THAT(refusal(kWave, "unroll_and_jam U.i by 2"), HasSubstr("would run them out of order"));
}

TEST(Transformation, Skew) {
  EXPECT_THAT(loops(kWave, "skew U.j by 2 along U.i\nreorder U.j, U.i\nparallel U.i"),
              HasSubstr("for U.j in 0 .. 11:\n  parallel U.i in max("));
  EXPECT_THAT(refusal(kWave, "skew U.j by 1 along U.i\nreorder U.j, U.i\nparallel U.i"),
              HasSubstr("parallel U.i: U[i, j] reads U[i - 1, j + 1]"));
}

TEST(Transformation, Unimodular) {
  EXPECT_EQ(loops(kScale, "transform Y.i by -1"),
            "for Y.i in 0 .. 7:\n  Y[Y.i * -1 + 6] = X[Y.i * -1 + 6] * 2.0\n");
  EXPECT_THAT(loops(kWave, "transform U.i, U.j by 2, 1, 1, 0\nparallel U.j"),
              HasSubstr("for U.i in 0 .. 11:\n  parallel U.j in max("));
  EXPECT_THAT(refusal(kPrefixSum, "transform P.i by -1"), HasSubstr("would run them out of order"));
  EXPECT_THAT(refusal(kGrid, "transform Y.i, Y.j by 2, 0, 0, 1"), HasSubstr("the determinant is 2"));
}

TEST(Transformation, MergeSiblings) {
  EXPECT_EQ(loops(kSiblings, "merge A.i into B.i"),
            "for B.i in 0 .. 8:\n  A[B.i] = X[B.i] + 1.0\n  B[B.i] = A[B.i] * 2.0\n");
  EXPECT_EQ(loops(kSiblings, "merge A.i into B.i\nvectorize B.i"),
            "<8> A[%lane] = X[%lane] + 1.0\n<8> B[%lane] = A[%lane] * 2.0\n");
  EXPECT_THAT(refusal(kSiblings, "merge B.i into A.i"), HasSubstr("name the earlier loop first"));
}

TEST(Transformation, MergeAReaderThatLooksAhead) {
  EXPECT_EQ(
      refusal(kDifference, "merge P.i into Y.i"),
      "Y[i] reads P[i + 1], and the loop Y.i would run them out of order; shift the loop of Y further before "
      "merging");
  EXPECT_THAT(loops(kDifference, "shift Y.i by 1\nmerge P.i into Y.i"),
              HasSubstr("for Y.i in 0 .. 9:\n  P[Y.i] = X[Y.i] * 2.0\n  if "));
  EXPECT_THAT(refusal(kDifference, "shift Y.i by 1\nmerge P.i into Y.i\nparallel Y.i"),
              HasSubstr("parallel Y.i: Y[i] reads P[i]"));
}

TEST(Transformation, AMergedStencilRunsInVectors) {
  EXPECT_THAT(
      loops(kDifference, "shift Y.i by 1\nmerge P.i into Y.i\npeel Y.i first 1 last 0\nvectorize Y.i"),
      HasSubstr("<8> P[%lane + 1] = X[%lane + 1] * 2.0\n<8> Y[%lane] = P[%lane + 1] - P[%lane]\n"));
}

TEST(Transformation, MergeRefusesALoopThatAStageIsComputedAt) {
  EXPECT_THAT(
      refusal("input A: f32[3, 4]\nP[i < 3, j < 4] = A[i, j]\nH[i < 3, j < 4] = 2 * A[i, j]\noutput Y[i < 3, "
              "j < 4] = P[i, j] + H[i, j]",
              "compute H at Y.j\nshift Y.i by 1\nmerge P.i into Y.i\nstore H at Y.i\nmerge P.j into Y.j"),
      HasSubstr("a stage is computed at Y.j"));
}

TEST(Transformation, SoftwarePipelineLeavesAGatheredStageAlone) {
  EXPECT_THAT(
      refusal(
          "input A: f32[99]\ninput I: i64[8]\nT[k < 99] = exp(A[k])\noutput Y[i < 8] = T[checked(I[i], 99)]",
          "software_pipeline Y.i by 2"),
      HasSubstr("nothing to overlap"));
}

TEST(Transformation, ProducerIntoConsumer) {
  EXPECT_THAT(loops(kDifference, "compute P at Y.i"),
              HasSubstr("for Y.i in 0 .. 8:\n  local P\n  for P.i in 0 .. 2:\n"));
  EXPECT_THAT(refusal(kSiblings, "compute A at B.i"), HasSubstr("A is an output"));
}

TEST(Transformation, PipelineOnTwoCores) {
  const std::string blocks = "split A.i by 4 into a, ai\nsplit B.i by 4 into b, bi\n";
  EXPECT_THAT(loops(kSiblings, blocks + "shift b by 1\nmerge a into b\npipeline b"),
              HasSubstr("for b in 0 .. 3:\n  parallel b.%core in 0 .. 2:\n"));
  EXPECT_EQ(refusal(kSiblings, blocks + "merge a into b\npipeline b"),
            "pipeline b: B[i] reads A[i] in the iteration that computes it; shift the loop of B further "
            "before merging");
}

TEST(Transformation, Rfactor) {
  const std::string text = loops(kRowSums, "rfactor Y.k in 3 as parts\nparallel parts.part");
  EXPECT_THAT(text, HasSubstr("parallel parts.part in 0 .. 3:"));
  EXPECT_THAT(text, HasSubstr("for Y.k in 0 .. 3:"));
  EXPECT_THAT(refusal(kRowSums, "rfactor Y.i in 2 as parts"), HasSubstr("not a reduction loop"));
}

TEST(Transformation, Prefetch) {
  EXPECT_THAT(loops(kRowSums, "prefetch X at Y.i"), HasSubstr("prefetch X[Y.i * 10 + Y.k + 10]"));
  EXPECT_THAT(refusal(kDifference, "prefetch X at Y.i"), HasSubstr("nothing inside Y.i reads X"));
}

TEST(LoopTree, PrintsItsGuardsAndEpilogue) {
  const Computation relu = lang::parse_computation(
      "input X: f32[5, 9]\nS[i < 5] = sum(k < 9) X[i, k]\noutput Y[i < 5] = max(S[i], 0)");
  EXPECT_EQ(to_text(replay(relu, lang::parse_schedule("inline S\nsplit Y.i by 2 into a, b\nunroll b"))),
            "for a in 0 .. 3:\n"
            "  unrolled b in 0 .. 2:\n"
            "    for Y.k in 0 .. 9:\n"
            "      Y[a * 2 + b] += X[a * 2 + b, Y.k], finally max(%so_far0, 0.0) if a * 2 + b <= 4\n");
}

}  // namespace
}  // namespace lw::testing
