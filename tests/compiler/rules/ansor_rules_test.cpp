#include <gmock/gmock.h>

#include "compiler/codegen/kernel_check.h"
#include "compiler/ir/printer.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/targets.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

using namespace lw::rules;

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<DerivedSketch> sketches_by(std::string_view rule, const Computation& computation) {
  std::vector<DerivedSketch> sketches = derive_sketches(computation, kAvx2);
  std::erase_if(sketches,
                [&](const DerivedSketch& each) { return std::ranges::count(each.rules, rule) == 0; });
  return sketches;
}

std::vector<std::string> loops_around(const LoopTree& tree, Symbol stage) {
  std::vector<std::string> loops;
  for (const Loop* loop : tree.find_block(stage).path)
    loops.push_back(fmt::format("{} {}", loop->var, loop->extent));
  return loops;
}

TEST(AnsorRules, TheSlidesExampleYieldsTheSlidesSketch) {
  const Computation example = lang::parse_computation(R"(input A: f32[512, 512]
input B: f32[512, 512]
C[i < 512, j < 512] = sum(k < 512) A[i, k] * B[k, j]
output D[i < 512, j < 512] = max(C[i, j], 0))");
  const std::vector<DerivedSketch> fused = sketches_by("multi-level with fusion", example);
  ASSERT_EQ(fused.size(), 1);
  const Sketch& sketch = fused[0].sketch;

  // The slides' first sampled program. Level 3 of j counts vectors.
  const std::map<std::string, int64_t> holes{
      {"C.i.size1", 2}, {"C.i.size2", 16}, {"C.i.size3", 4},         {"C.j.size1", 4}, {"C.j.size2", 1},
      {"C.j.size3", 2}, {"C.k.size1", 16}, {"C.parallel_levels", 2}, {"C.unroll", 1},  {"C.B.copy", 0}};
  std::vector<int64_t> values;
  for (const autotune::Parameter& hole : sketch.space.parameters()) values.push_back(holes.at(hole.name));
  const std::optional<autotune::Point> point = sketch.point_with(values);
  ASSERT_TRUE(point);
  const LoopTree tree = replay(example, sketch.fill(point.value_or(autotune::Point())));
  EXPECT_THAT(loops_around(tree, "C"),
              ElementsAre("D.i.s0 4", "D.j.s0 8", "D.i.s1 2", "D.j.s1 4", "C.k.r0 32", "C.i.s2 16",
                          "C.j.s2 1", "C.k.r1 16", "C.i.s3 4", "C.j.s3 16"));
  EXPECT_THAT(loops_around(tree, "D"),
              ElementsAre("D.i.s0 4", "D.j.s0 8", "D.i.s1 2", "D.j.s1 4", "D.i 64", "D.j.o 2", "D.j.i 8"));
}

TEST(AnsorRules, AProductWithoutAReaderIsTiledWithAndWithoutACacheStage) {
  const Computation product = lang::parse_computation(
      "input A: f32[21, 50]\nconst B: f32[50, 37]\noutput C[i < 21, j < 37] = sum(k < 50) A[i, k] * B[k, j]");
  EXPECT_EQ(sketches_by("multi-level", product).size(), 2);
  const std::vector<DerivedSketch> cached = sketches_by("cache stage", product);
  ASSERT_EQ(cached.size(), 1);
  EXPECT_THAT(to_text(cached[0].sketch), HasSubstr("cache_write C"));
}

TEST(AnsorRules, ALongReductionIsFactoredForTheThreads) {
  const Computation norm = lang::parse_computation(
      "input X: f32[301, 700]\nS[] = sum(i < 301, j < 700) X[i, j] * X[i, j]\noutput N[] = sqrt(S[])");
  const Schedule schedule = default_schedule(norm, kAvx2);
  EXPECT_THAT(to_text(schedule), HasSubstr("rfactor N.i"));
  EXPECT_THAT(to_text(schedule), HasSubstr("parallel N_parts.part"));
  EXPECT_TRUE(matches_interpreter(norm, schedule, {.relative_error = 1e-4}));

  Target alone = kAvx2;
  alone.threads = 1;
  EXPECT_THAT(to_text(default_schedule(norm, alone)), Not(HasSubstr("rfactor")));
}

TEST(AnsorRules, ASmallTableFoldsIntoLiterals) {
  const Computation transform = lang::parse_computation(R"(input X: f32[9, 3, 40]
table T: f32[2, 3] = [[0.25, 0.75, 3], [5, 0.125, 7]]
output Y[n < 9, a < 2, c < 40] = sum(r < 3) T[a, r] * X[n, r, c])");
  const Schedule schedule = default_schedule(transform, kAvx2);
  const lower::Program program = lower::lower(transform, schedule, kAvx2);
  EXPECT_TRUE(program.signature.prepared_bytes.empty());
  EXPECT_THAT(lower::to_text(program.run), HasSubstr("0.125"));
  EXPECT_THAT(lower::to_text(program.run), Not(HasSubstr("select")));
  EXPECT_TRUE(matches_interpreter(transform, schedule));
}

TEST(AnsorRules, ATableAlongTheVectorsStaysInMemory) {
  const Computation product = lang::parse_computation(R"(input X: f32[64, 2]
table T: f32[2, 8] = [[1, 2, 3, 4, 5, 6, 7, 8], [8, 7, 6, 5, 4, 3, 2, 1]]
output Y[i < 64, j < 8] = sum(k < 2) X[i, k] * T[k, j])");
  EXPECT_THAT(to_text(default_schedule(product, kAvx2)), HasSubstr("vectorize Y.j"));
}

TEST(AnsorRules, WhereAProducerIsComputedIsAHole) {
  const Computation padded = lang::parse_computation(R"(input X: f32[64, 32]
const W: f32[3, 32, 32]
P[x < 66, c < 32] = select(x >= 1 && x <= 64, X[x - 1, c], 0)
output Y[x < 64, o < 32] = sum(r < 3, c < 32) P[x + r, c] * W[r, c, o])");
  const DerivedSketch derived = derive_sketches(padded, kAvx2).front();
  const auto role = std::ranges::find(derived.roles, Symbol("P"), &HoleRole::stage);
  ASSERT_NE(role, derived.roles.end());
  EXPECT_EQ(role->kind, HoleRole::Kind::Location);
  autotune::Point at_root = derived.suggested;
  ++at_root[role - derived.roles.begin()];
  EXPECT_THAT(to_text(derived.sketch.fill(derived.suggested)), HasSubstr("compute P at"));
  EXPECT_THAT(to_text(derived.sketch.fill(at_root)), Not(HasSubstr("compute P at")));
}

}  // namespace
}  // namespace lw::testing
