#include <gmock/gmock.h>

#include "compiler/codegen/docs.h"
#include "compiler/codegen/gpu/source.h"
#include "compiler/gpu/on_gpu.h"
#include "compiler/lower/lower.h"
#include "frontend/lang/parse.h"
#include "support/base/error_text.h"

namespace lw::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

constexpr std::string_view kProduct = R"(input A: f32[13, 22]
input B: f32[22, 12]
output C[i < 13, j < 12] = sum(k < 22) A[i, k] * B[k, j])";

constexpr std::string_view kSharedTiles = R"(cache_read A in C as SA
cache_read B in C as SB
split C.i by 8 into io, ii
split ii by 4 into iv, it
split C.j by 4 into jt, je
split C.k by 4 into ko, ki
reorder io, iv, it, jt, ko, ki, je
bind_blocks io
bind_threads it, jt
vectorize je
bind_virtual iv
compute_shared SA at ko
compute_shared SB at ko
pad_rows SA by 1
cooperate SA by 2
cooperate SB by 4
)";

lower::Program lowered(std::string_view schedule, const Target& target = described_h100(),
                       std::string_view kernel = kProduct) {
  return lower::lower(lang::parse_computation(kernel), lang::parse_schedule(schedule), target);
}

int barriers_in(const lower::Program& program) {
  int barriers = 0;
  lower::visit(program.run,
               [&](const lower::Stmt& stmt) { barriers += stmt.as<lower::Barrier>() != nullptr ? 1 : 0; });
  return barriers;
}

TEST(GpuSteps, SharedTilesHaveABarrierOnEachSideOfTheirFill) {
  EXPECT_EQ(barriers_in(lowered(kSharedTiles)), 2);
  EXPECT_TRUE(matches_interpreter(kProduct, kSharedTiles, on_gpu()));
}

TEST(GpuSteps, DoubleBuffersNeedOneBarrier) {
  const std::string schedule = std::string(kSharedTiles) + "double_buffer SA\ndouble_buffer SB\n";
  EXPECT_EQ(barriers_in(lowered(schedule)), 1);
  EXPECT_TRUE(matches_interpreter(kProduct, schedule, on_gpu()));
}

TEST(GpuSteps, ThreadsCombineTheirPartsOfAReduction) {
  EXPECT_TRUE(matches_interpreter(kProduct, "split C.k by 7 into ko, kt\nbind_blocks C.i\nbind_threads kt",
                                  on_gpu()));
}

TEST(GpuSteps, AThreadPastTheEndStillFeedsItsShareOfASharedStage) {
  constexpr std::string_view kChain = R"(input X: f32[67]
P[i < 67] = X[i] * 2
Q[i < 65] = P[i] + P[i + 1] + P[i + 2]
output Y[i < 63] = Q[i] * Q[i + 2])";
  const std::string blocks =
      "split Y.i by 16 into o, n\nbind_threads n\nbind_blocks o\ncompute_shared Q at n\n";
  EXPECT_TRUE(matches_interpreter(kChain, blocks + "compute P at n\ncooperate Q by 1", on_gpu()));
  EXPECT_TRUE(matches_interpreter(kChain, blocks + "compute P at Q.i\nbind_threads Q.i", on_gpu()));
}

TEST(GpuSteps, ALateSplitKeepsASharedStageInsideItsTensor) {
  CheckOptions options = on_gpu();
  options.checks_gpu_bounds = true;
  EXPECT_TRUE(matches_interpreter("input X: f32[7]\nP[i < 7] = X[i] * 2\noutput Y[i < 7] = P[i]",
                                  "compute_shared P at Y.i\nsplit Y.i by 2 into o, n", options));
}

TEST(GpuSteps, TheManualsExampleRuns) {
  const std::vector<std::string> blocks = code_blocks(LOOPWRIGHT_DOCS "/reference/gpu.md");
  const auto kernel =
      std::ranges::find_if(blocks, [](const std::string& block) { return block.starts_with("input"); });
  ASSERT_GE(blocks.end() - kernel, 2);
  EXPECT_TRUE(matches_interpreter(kernel[0], kernel[1], on_gpu()));
}

// Run only under Oclgrind, to show that it would notice.
TEST(GpuControl, DISABLED_AKernelRunsWithoutItsBarriers) {
  CheckOptions options = on_gpu();
  options.tamper = [](lower::Program& program) {
    lower::rewrite(program.run, [](lower::Stmt stmt) {
      return stmt.as<lower::Barrier>() != nullptr ? lower::Body() : lower::just(std::move(stmt));
    });
  };
  EXPECT_FALSE(matches_interpreter(kProduct, kSharedTiles, options));
}

TEST(GpuSource, TheDialectsDifferOnlyAheadOfTheKernels) {
  const std::string cuda = codegen::gpu_source(lowered(kSharedTiles), codegen::Dialect::Cuda).text;
  EXPECT_THAT(codegen::gpu_source(lowered(kSharedTiles), codegen::Dialect::OpenCL).text,
              EndsWith(cuda.substr(cuda.find("typedef"))));
}

TEST(GpuSource, IndicesAreWideOnlyWhereTheyMustBe) {
  const auto source = [](std::string_view stride) {
    const std::string kernel = fmt::format("input A: f32[4] strides [{}]\noutput B[i < 4] = A[i]", stride);
    return codegen::gpu_source(lowered("bind_threads B.i", described_h100(), kernel), codegen::Dialect::Cuda)
        .text;
  };
  EXPECT_THAT(source("1000"), HasSubstr("t_A[(i_B_i * 1000)]"));
  EXPECT_THAT(source("1000000000"), HasSubstr("t_A[(i64)"));
}

TEST(GpuLegality, RefusalsNameTheCause) {
  const auto refusal = [](std::string_view schedule, const Target& target = described_h100()) {
    return error_text([&] { return lowered(schedule, target); });
  };
  EXPECT_THAT(refusal("bind_blocks C.k"), HasSubstr("rfactor it first"));
  EXPECT_THAT(refusal("parallel C.i"), HasSubstr("use bind_blocks and bind_threads"));
  EXPECT_THAT(refusal("bind_blocks C.i", find_target()), HasSubstr("that is for a GPU"));
  EXPECT_THAT(refusal("bind_threads C.i, C.j, C.k"), HasSubstr("3432 threads, but the device allows 1024"));
  EXPECT_THAT(refusal("cache_read A in C as S\ncooperate S by 1"), HasSubstr("use compute_shared first"));
  EXPECT_THAT(refusal("cache_read A in C as S\ncompute_shared S at C.i\nbind_threads C.i"),
              HasSubstr("take this step first"));
  Target small = described_h100();
  small.gpu->max_shared_bytes = 100;
  EXPECT_THAT(refusal(kSharedTiles, small), HasSubstr("bytes of shared memory, but the device has 100"));
}

}  // namespace
}  // namespace lw::testing
