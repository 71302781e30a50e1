#include <gmock/gmock.h>

#include "compiler/schedule/replay.h"
#include "compiler/schedule/sketch.h"
#include "frontend/lang/parse.h"
#include "support/base/error_text.h"

namespace lw::inline schedule {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kDense =
    "input A: f32[13, 7]\nconst B: f32[7, 10]\n"
    "C[i < 13, j < 10] = sum(k < 7) A[i, k] * B[k, j]\noutput D[i < 13, j < 10] = max(C[i, j], 0)";
constexpr std::string_view kBlur =
    "input X: f32[34]\nP[i < 34] = X[i] * 2\noutput Y[i < 32] = P[i] + P[i + 1] + P[i + 2]";
constexpr std::string_view kArgmax =
    "input X: f32[4, 6]\noutput best, output at[] = reduce(k < 4, l < 6) (X[k, l], l) from (-inf, 0) "
    "with (a, p), (b, q) => (select(a < b, b, a), select(a < b, q, p))";
constexpr std::string_view kHeat =
    "input X: f32[9]\n"
    "U[t < 6, i < 9]: f32 = select(t >= 1 && i >= 1 && i < 8, U[t - 1, i - 1] + U[t - 1, i + 1], X[i])\n"
    "output Y[i < 9] = U[5, i]";

/// "a:2(b:3(S))" for the loop a of 2 iterations, around b, around the block of S.
std::string outline(const Loop& parent) {
  std::string text;
  for (const TreeNode& node : parent.body) {
    const Loop* loop = node.loop();
    text += text.empty() ? "" : " ";
    text += loop != nullptr ? fmt::format("{}:{}({})", loop->var, loop->extent, outline(*loop))
                            : std::get<Block>(node).stage.name().str();
  }
  return text;
}

std::string loops(std::string_view computation, std::string_view schedule) {
  return outline(replay(lang::parse_computation(computation), lang::parse_schedule(schedule)).root);
}

std::string refusal(std::string_view computation, std::string_view schedule) {
  return error_text([&] { loops(computation, schedule); });
}

TEST(Steps, SplitReorderAndFuse) {
  EXPECT_EQ(loops(kDense, "split C.i by 4 into a, b\nreorder C.j, C.k, b\nfuse a, C.j into f"),
            "f:40(C.k:7(b:4(C))) D.i:13(D.j:10(D))");
}

TEST(Steps, InliningAReductionMakesItsReaderTheEpilogue) {
  EXPECT_EQ(loops(kDense, "inline C"), "D.i:13(D.j:10(D.k:7(D)))");
}

TEST(Steps, ComputeAtCoversTheHalo) {
  EXPECT_EQ(loops(kBlur, "split Y.i by 8 into a, b\ncompute P at a"), "a:4(P.i:10(P) b:8(Y))");
}

TEST(Steps, ComputeAtSeesThroughAFusion) {
  EXPECT_EQ(loops(kDense, "fuse D.i, D.j into f\nsplit f by 25 into a, b\ncompute C at a"),
            "a:6(C.i:3(C.j:10(C.k:7(C))) b:25(D))");
}

TEST(Steps, CacheReadAddsACopy) {
  EXPECT_EQ(loops(kDense, "inline C\ncache_read A in D as row\ncompute row at D.i"),
            "D.i:13(row.d0:1(row.d1:7(row)) D.j:10(D.k:7(D)))");
}

TEST(Steps, RefusalsNameTheStepAndWhatWouldWork) {
  EXPECT_EQ(refusal(kBlur, "unroll i"), "unroll i: there is no loop i; the loops are P.i, Y.i");
  EXPECT_THAT(refusal(kDense, "split C.i by 0 into a, b"), HasSubstr("the factor must be from 1"));
  EXPECT_THAT(refusal(kDense, "split C.i by 2 into a, C.j"), HasSubstr("there is already a loop C.j"));
  EXPECT_THAT(refusal(kDense, "fuse C.j, C.k into f"), HasSubstr("a reduction loop and a spatial loop"));
  EXPECT_THAT(refusal(kDense, "reorder D.i, C.i"), HasSubstr("is not around"));
  EXPECT_THAT(refusal(kDense, "compute C at D.i\nreorder D.j, D.i"), HasSubstr("place it afterwards"));
  EXPECT_THAT(refusal(kDense, "unroll C.k\ninline C"), HasSubstr("take this step first"));
  EXPECT_THAT(refusal(kDense, "inline D"), HasSubstr("D is an output"));
  EXPECT_THAT(refusal(kDense, "layout C as 0, 0"), HasSubstr("name each of its 2 dimensions once"));
}

TEST(Legality, RefusesWhatWouldChangeValues) {
  EXPECT_EQ(refusal(kDense, "parallel C.k"),
            "parallel C.k: it is a reduction loop of C; choose a spatial loop, or rfactor it first");
  EXPECT_THAT(refusal(kDense, "vectorize C.j"), HasSubstr("not an innermost loop"));
  EXPECT_THAT(refusal(kDense, "compute C at D.j\nstore C at D.i\nparallel D.j"),
              HasSubstr("would share the storage of C"));
  EXPECT_THAT(refusal(kDense, "compute C at D.j\nprefetch C at D.i"), HasSubstr("there is nothing to fetch"));
  EXPECT_THAT(refusal(kDense, "prefetch A at D.i"), HasSubstr("nothing inside D.i reads A"));
  EXPECT_THAT(refusal(kArgmax, "reorder best.l, best.k"), HasSubstr("may depend on the order"));
  EXPECT_THAT(refusal(kArgmax, "vectorize best.l"), HasSubstr("may depend on the order"));
}

TEST(Legality, ARecurrenceMustBeSkewedBeforeItsLoopsAreExchanged) {
  EXPECT_EQ(
      refusal(kHeat, "reorder U.i, U.t"),
      "U[t, i] reads U[t - 1, i + 1], and the loop U.i would run them out of order; skew the loops first");
  EXPECT_THAT(refusal(kHeat, "parallel U.t"), HasSubstr("parallel U.t: U[t, i] reads U[t - 1, i - 1]"));
  EXPECT_EQ(loops(kHeat, "skew U.i by 1 along U.t\nreorder U.i, U.t"), "U.i:14(U.t:6(U)) Y.i:9(Y)");
}

TEST(Legality, ARingMustHoldWhatIsStillToBeRead) {
  EXPECT_EQ(refusal(kHeat, "fold U dim 0 to 2\nparallel U.i"), "(no error)");
  EXPECT_THAT(refusal(kHeat, "fold U dim 0 to 1"), HasSubstr("which the ring overwrites"));
  EXPECT_THAT(refusal(kHeat, "fold U dim 1 to 3"), HasSubstr("Y reads more than its last 3 slices"));
}

TEST(Sketch, FillsHolesAndDropsStepsWhoseConditionFails) {
  const Expr tile = Expr::var("tile");
  const Sketch sketch{{{step::Split{"Y.i", tile * 2, "a", "b"}}, {step::Unroll{{"b"}}, tile < 4}},
                      autotune::Space({make_hole("tile", {2, 4})})};
  EXPECT_EQ(to_text(sketch),
            "hole tile in {2, 4}\nsplit Y.i by tile * 2 into a, b\nunroll b when tile < 4\n");
  EXPECT_EQ(to_text(sketch.fill({0})), "split Y.i by 4 into a, b\nunroll b\n");
  EXPECT_EQ(to_text(sketch.fill({1})), "split Y.i by 8 into a, b\n");
}

}  // namespace
}  // namespace lw::inline schedule
