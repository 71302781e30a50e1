#include <gmock/gmock.h>

#include <random>

#include "compiler/codegen/gpu/source.h"
#include "compiler/gpu/on_gpu.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "frontend/lang/parse.h"
#include "support/base/error_text.h"
#include "support/driver/nvrtc.h"

namespace lw::testing {

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage)
void PrintTo(const NamedKernel& kernel, std::ostream* stream) { *stream << kernel.name; }

namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class GpuSketches : public ::testing::TestWithParam<NamedKernel> {
 protected:
  Computation computation_ = lang::parse_computation(GetParam().text);
  std::mt19937_64 random_{static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
};

TEST_P(GpuSketches, GiveTheInterpretersValues) {
  CheckOptions options = on_gpu();
  // The tiles of a large GPU, within this one's limits.
  options.target.gpu->multiprocessors = Gpu{}.multiprocessors;
  EXPECT_TRUE(
      matches_interpreter(computation_, rules::default_schedule(computation_, options.target), options));
  for (const rules::DerivedSketch& derived : rules::derive_sketches(computation_, options.target)) {
    options.checks_gpu_bounds = !options.checks_gpu_bounds;
    EXPECT_TRUE(matches_interpreter(computation_, derived.sketch.fill(derived.sketch.space.sample(random_)),
                                    options));
  }
}

TEST_P(GpuSketches, KeepToTheLimitsOfASmallDevice) {
  Target target = described_h100();
  target.gpu = {.multiprocessors = 8, .max_threads = 128, .max_shared_bytes = 8 << 10};
  for (const rules::DerivedSketch& derived : rules::derive_sketches(computation_, target)) {
    for (int sample = 0; sample < 12; ++sample) {
      const Schedule schedule =
          derived.sketch.fill(sample == 0 ? derived.suggested : derived.sketch.space.sample(random_));
      EXPECT_NO_THROW(lower::lower(computation_, schedule, target)) << to_text(schedule);
    }
  }
}

TEST_P(GpuSketches, CompileForCudaAndTheDefaultSpillsNothing) {
  std::optional<driver::Nvrtc> nvrtc;
  const std::string missing = error_text([&] { nvrtc.emplace(); });
  if (!nvrtc) GTEST_SKIP() << missing;
  const Target target = described_h100();
  const std::string text =
      codegen::gpu_source(lower::lower(computation_, rules::default_schedule(computation_, target), target),
                          codegen::Dialect::Cuda)
          .text;
  const std::string log = nvrtc->compile({.text = text, .flags = {"--ptxas-options=-v"}}, 90).log;
  EXPECT_THAT(log, HasSubstr(" 0 bytes spill stores"));
  EXPECT_THAT(log, Not(ContainsRegex("[1-9][0-9]* bytes (stack|spill)")));
}

INSTANTIATE_TEST_SUITE_P(Rules, GpuSketches, ::testing::ValuesIn(kernels_for_each_rule()),
                         [](const auto& kernel) { return kernel.param.name; });

std::vector<std::string> default_rules(const std::string& text) {
  return rules::derive_sketches(lang::parse_computation(text), described_h100()).front().rules;
}

std::string product(int rows, int columns, int depth) {
  return fmt::format(
      "size M = {}, N = {}, K = {}\ninput A: f32[M, K]\nconst B: f32[N, K]\n"
      "output C[i < M, j < N] = sum(k < K) A[i, k] * B[j, k]",
      rows, columns, depth);
}

size_t launches_of(const std::string& text) {
  const Computation computation = lang::parse_computation(text);
  return lower::lower(computation, rules::default_schedule(computation, described_h100()), described_h100())
      .run.size();
}

TEST(GpuRules, EachKindOfKernelMeetsItsRule) {
  EXPECT_THAT(default_rules(product(512, 512, 512)), Contains("gpu tile"));
  EXPECT_THAT(default_rules(product(1, 1000, 2048)), Contains("gpu cross-thread"));
  EXPECT_THAT(default_rules("input X: f32[1024, 1024]\noutput Y[n < 1] = sum(i < 1024, j < 1024) X[i, j]"),
              Contains("gpu rfactor"));
}

TEST(GpuRules, ALongProductWithFewResultsIsCutIntoParts) {
  EXPECT_EQ(launches_of(product(2048, 2048, 512)), 1);
  EXPECT_EQ(launches_of(product(64, 64, 1 << 16)), 2);
}

TEST(GpuRules, ASoftmaxIsOneLaunch) {
  EXPECT_EQ(launches_of(R"(input X: f32[256, 512]
Top[i < 256] = max(j < 512) X[i, j]
E[i < 256, j < 512] = exp(X[i, j] - Top[i])
Total[i < 256] = sum(j < 512) E[i, j]
output Y[i < 256, j < 512] = E[i, j] / Total[i])"),
            1);
}

TEST(GpuRules, AConvolutionFetchesWholeVectors) {
  const Computation computation = lang::parse_computation(kernels_for_each_rule()[1].text);
  const lower::Program program =
      lower::lower(computation, rules::default_schedule(computation, described_h100()), described_h100());
  EXPECT_THAT(codegen::gpu_source(program, codegen::Dialect::Cuda).text, HasSubstr("float4*)(t_X +"));
  EXPECT_THAT(codegen::gpu_source(program, codegen::Dialect::Cuda, codegen::Arguments::Anywhere).text,
              Not(HasSubstr("float4*)(t_X +")));
}

}  // namespace
}  // namespace lw::testing
