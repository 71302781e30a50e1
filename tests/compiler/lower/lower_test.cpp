#include "compiler/lower/lower.h"

#include <gmock/gmock.h>

#include "frontend/lang/parse.h"

namespace lw::lower {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kProduct =
    "input A: f32[5, 64]\nconst B: f32[64, 19]\noutput C[i < 5, j < 19] = sum(k < 64) A[i, k] * B[k, j]";
constexpr std::string_view kTiled =
    "split C.i by 2 into io, ii\nsplit C.j by 16 into jo, ji\nreorder jo, io, C.k, ii, ji\nunroll "
    "ii\nvectorize ji\n"
    "cache_read B in C as P\nlayout P as 1, 0\npack P dim 1 by 16\n";

Program lowered(std::string_view computation, std::string_view schedule) {
  return lower(lang::parse_computation(computation), lang::parse_schedule(schedule),
               {.vector_bytes = 32, .threads = 2});
}

std::string loops(std::string_view computation, std::string_view schedule) {
  return to_text(lowered(computation, schedule).run);
}

TEST(Lower, AnOuterRemainderIsABound) {
  EXPECT_EQ(loops("output Y[i < 10] = i", "split Y.i by 4 into a, b"),
            "for a in 0 .. 3:\n"
            "  for b in 0 .. min(4, a * -4 + 10):\n"
            "    Y[a * 4 + b] = a * 4 + b\n");
}

TEST(Lower, AVectorsRemainderIsPeeled) {
  EXPECT_EQ(loops("input X: f32[19]\noutput Y[i < 19] = X[i]", "split Y.i by 8 into a, b\nvectorize b"),
            "for a in 0 .. 2:\n"
            "  <8> Y[%lane + a * 8] = X[%lane + a * 8]\n"
            "<3> Y[%lane + 16] = X[%lane + 16]\n");
}

TEST(Lower, PaddingIsDecidedAtTheEdges) {
  EXPECT_EQ(loops("input X: f32[4, 8]\noutput Y[i < 6, j < 8] = select(i >= 1 && i < 5, X[i - 1, j], 0)",
                  "vectorize Y.j"),
            "<8> Y[%lane] = 0.0\n"
            "for Y.i in 1 .. 5:\n"
            "  <8> Y[%lane + Y.i * 8] = X[%lane + Y.i * 8 - 8]\n"
            "<8> Y[%lane + 40] = 0.0\n");
}

TEST(Lower, ARegisterTileHasNoGuardsOrDivisions) {
  const std::string text = loops(kProduct, kTiled);
  EXPECT_THAT(text, HasSubstr("registers C.%tile0"));
  for (const char* slow : {"if ", "min(", " / ", " % ", "for ii", "for ji"})
    EXPECT_THAT(text, Not(HasSubstr(slow)));
}

TEST(Lower, ConstantsArePackedAtLoad) {
  const Program program = lowered(kProduct, kTiled);
  EXPECT_THAT(program.signature.prepared_bytes, ElementsAre(2 * 64 * 16 * 4));
  EXPECT_THAT(to_text(program.run), Not(HasSubstr("B[")));
  EXPECT_EQ(program.signature.workspace_bytes(2), 0);
}

TEST(Lower, ThePackedLayoutDependsOnlyOnThePanels) {
  const auto key = [](const std::string& more) {
    return lowered(kProduct, std::string(kTiled) + more).signature.prepared_key;
  };
  EXPECT_EQ(key(""), key("reorder io, jo\nparallel io"));
  EXPECT_NE(key(""), key("pack P dim 1 by 8"));
}

TEST(Lower, APrefetchIsSpreadOverTheInnerLoops) {
  EXPECT_THAT(loops(kProduct, std::string(kTiled) + "prefetch P at jo"),
              HasSubstr("prefetch P[C.k * 6 + io * 384 + 1024]"));
}

TEST(Lower, StorageInsideAParallelLoopIsPerWorker) {
  const Program program = lowered(
      "input X: f32[8, 1024]\nT[i < 8, j < 1024] = exp(X[i, j])\noutput Y[i < 8, j < 1024] = T[i, 1023 - j]",
      "compute T at Y.i\nparallel Y.i");
  EXPECT_EQ(program.buffer("T").place, Buffer::Place::PerWorker);
  EXPECT_EQ(program.signature.workspace_bytes(3), 3 * 4096);
}

}  // namespace
}  // namespace lw::lower
