// OpenCL runs on the first device there is, and CUDA on the mocks in tests/driver.

#include <algorithm>
#include <map>

#include "loopwright/autotune/kernel.h"
#include "support/base/error_text.h"
#include "support/base/scratch_folder.h"
#include "tools/autotune/cost_checks.h"
#include "tools/autotune/costs/kernel_tuner_macros.h"

namespace loopwright::autotune {
namespace {

using lw::error_text;
using testing::ElementsAre;
using testing::HasSubstr;
using Kind = KernelArgument::Kind;

template <typename T>
KernelArgument argument(Kind kind, const std::vector<T>& values, const std::string& name = "") {
  const std::span bytes = std::as_bytes(std::span(values));
  return {kind, {bytes.begin(), bytes.end()}, name};
}

DeviceKernel::Size fixed(std::int64_t x, std::int64_t y = 1) {
  return [=](const Configuration&) { return DeviceKernel::Extent{x, y, 1}; };
}

ResultCheck expect_floats(const std::vector<float>& gold) {
  return {1, [=](std::span<const std::byte> bytes) {
            return std::ranges::equal(bytes, std::as_bytes(std::span(gold))) ? "" : "not the gold";
          }};
}

/// Right when it triples y.
DeviceKernel scale_kernel(Language language) {
  return {.language = language,
          .source =
              "\xEF\xBB\xBF"
              "kernel void scale(int n, global float* y) {\r\n  BODY;\r\n}",
          .name = "scale",
          .arguments = {argument<int>(Kind::Scalar, {4}), argument<float>(Kind::Buffer, {1, 2, 3, 4})},
          .outer = fixed(language == Language::Cuda ? 2 : 4),
          .inner = fixed(2),
          .checks = {expect_floats({3, 6, 9, 12})}};
}

/// Sets what a worker inherits, for one test.
class KernelCost : public testing::Test {
 protected:
  void set_variable(const std::string& name, const std::string& value) {
    const char* before = std::getenv(name.c_str());
    saved_.emplace(name, before != nullptr ? std::optional<std::string>(before) : std::nullopt);
    setenv(name.c_str(), value.c_str(), 1);
  }

  void TearDown() override {
    for (const auto& [name, value] : saved_)
      value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

 private:
  std::map<std::string, std::optional<std::string>> saved_;
};

using OpenClCost = KernelCost;

TEST_F(OpenClCost, MeasuresChecksAndSurvivesACrash) {
  const CostFunction cost = kernel_cost(scale_kernel(Language::OpenCL));
  const auto run = [&](const std::string& body) {
    return cost(
        configuration_of({{"BODY", body}, {"ON", true}, {"OPEN", "/* \\"}, {"TEXT", "\"\\\" -DON=0\""}}));
  };
  const std::string right = "y[get_global_id(0)] *= ON * sizeof(TEXT)\n - 6";
  EXPECT_THAT(run(right).cost, ElementsAre(testing::Gt(0)));
  EXPECT_TRUE(fails(run("y[0] = 7"), Failure::WrongResult, "argument 1 is wrong: not the gold"));
  EXPECT_TRUE(fails(run("undeclared = 1"), Failure::Compile, "kernel:2:"));
  EXPECT_TRUE(fails(run("y[(long)n << 58] = 1"), Failure::Run, "the kernel crashed while running"));
  EXPECT_TRUE(run(right).valid());
}

TEST_F(OpenClCost, AWrongNameEndsTheTuning) {
  DeviceKernel kernel = scale_kernel(Language::OpenCL);
  kernel.name = "func";
  EXPECT_EQ(error_text([&] { kernel_cost(kernel)(configuration_of({{"BODY", ""}})); }),
            "the source has no kernel named func; it has scale");
}

TEST_F(OpenClCost, ARedefinedParameterEndsTheTuning) {
  const lw::ScratchFolder headers;
  headers.write("defaults.h", "#define N 2\n");
  const auto outcome = [&](const std::string& start) {
    DeviceKernel kernel = scale_kernel(Language::OpenCL);
    kernel.source = start + "\nkernel void scale(int n, global T* y) { y[get_global_id(0)] *= N; }";
    kernel.flags = {"-w", "-I", headers / ""};
    return kernel_cost(kernel)(configuration_of({{"N", 3}, {"T", "float"}}));
  };
  for (const std::string start : {"#define N 3", "#undef N\r\n  #  define\tN 2", "#include \"defaults.h\""})
    EXPECT_THAT(error_text([&] { return outcome(start); }), HasSubstr("redefines the parameter N,")) << start;
  EXPECT_THAT(error_text([&] { return outcome("#define T int"); }), HasSubstr("redefines the parameter T,"));
  EXPECT_EQ(outcome("#ifndef N\n#define N 2\n#endif\n/*\n#define T int */\n#define NN 2").message, "");
}

TEST(KernelTunerMacros, MakeConstantsOfUnrollFactorsForCuda) {
  const DeviceKernel kernel{
      .language = Language::Cuda,
      .source = "#pragma unroll loop_unroll_factor_i\n#pragma unroll loop_unroll_factor_ij\n"};
  const std::string text = with_kernel_tuner_macros(
      kernel, configuration_of({{"loop_unroll_factor_i", 0}, {"loop_unroll_factor_ij", 4}}),
      {.items = {64, 1, 1}, .group = {{16, 1, 1}}});
  EXPECT_THAT(text, HasSubstr("constexpr int loop_unroll_factor_ij = 4;\n"));
  EXPECT_THAT(text, HasSubstr("#define grid_size_x 4\n"));
  EXPECT_THAT(text, HasSubstr("\"kernel\"\n\n#pragma unroll loop_unroll_factor_ij\n"));
}

TEST_F(OpenClCost, SaysThatThereIsNoPlatform) {
  const lw::ScratchFolder no_drivers;
  set_variable("OCL_ICD_VENDORS", no_drivers / "");
  EXPECT_THAT(error_text([] { kernel_cost(scale_kernel(Language::OpenCL)); }),
              HasSubstr("finds no platform"));
}

class CudaCost : public KernelCost {
 protected:
  void SetUp() override { set_variable("LD_LIBRARY_PATH", MOCK_CUDA_FOLDER); }

  static Configuration with(int factor, int fault = 0) {
    return configuration_of({{"FACTOR", factor}, {"FAULT", fault}});
  }
  [[nodiscard]] Outcome outcome() const { return kernel_cost(kernel_)(with(3)); }
  [[nodiscard]] std::string error() const {
    return error_text([&] { return outcome(); });
  }

  DeviceKernel kernel_ = scale_kernel(Language::Cuda);
};

TEST_F(CudaCost, IsTheMeanOfTheLaunchesAfterTheWarmUps) {
  kernel_.warmups = 2;
  kernel_.runs = 3;
  const CostFunction cost = kernel_cost(kernel_);
  EXPECT_THAT(cost(with(3)).cost, ElementsAre(8000));
  EXPECT_TRUE(fails(cost(with(2)), Failure::WrongResult, "not the gold"));
  EXPECT_THAT(cost(with(3)).cost, ElementsAre(8000));
}

TEST_F(CudaCost, AFaultACrashOrAnErrorCostsOneEvaluation) {
  const CostFunction cost = kernel_cost(kernel_);
  EXPECT_TRUE(fails(cost(with(3, 1)), Failure::Run, "the kernel scale failed: CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_TRUE(cost(with(3)).valid());
  EXPECT_TRUE(fails(cost(with(3, 2)), Failure::Run, "crashed while running: Aborted"));
  EXPECT_TRUE(cost(with(3)).valid());
  EXPECT_TRUE(fails(cost(with(3, 4)), Failure::Compile, "kernel(1): error: mock"));
  EXPECT_TRUE(cost(with(3)).valid());
}

TEST_F(CudaCost, AHangEndsAtTheTimeOut) {
  kernel_.timeout = Seconds(0.1);
  EXPECT_TRUE(fails(kernel_cost(kernel_)(with(3, 3)), Failure::Timeout, "after 0.1 s"));
}

TEST_F(CudaCost, AnInterruptEndsAHangAndLeavesItUsable) {
  int checks_left = -1;
  kernel_.check_interrupt = [&] {
    if (--checks_left == 0) throw Interrupted{};
  };
  const CostFunction cost = kernel_cost(kernel_);
  checks_left = 4;
  EXPECT_THROW(cost(with(3, 3)), Interrupted);
  EXPECT_TRUE(cost(with(3)).valid());
}

TEST_F(CudaCost, TakesLargeBuffersSymbolsAndSharedMemory) {
  constexpr int kCount = 1 << 18;
  kernel_.arguments = {
      argument<int>(Kind::Scalar, {kCount}), argument(Kind::Buffer, std::vector<float>(kCount, 1)),
      argument<float>(Kind::Symbol, {0.5}, "offset"), argument(Kind::Local, std::vector<char>(60'000))};
  kernel_.outer = fixed(kCount / 2);
  kernel_.checks = {expect_floats(std::vector<float>(kCount, 3.5))};
  EXPECT_EQ(outcome().message, "");
}

TEST_F(CudaCost, SizesThatTheDeviceCannotTakeAreFailures) {
  kernel_.outer = fixed(1, 70'000);
  EXPECT_TRUE(
      fails(outcome(), Failure::Run, "grid 1 x 70000 x 1 and block 2 x 1 x 1: CUDA_ERROR_INVALID_VALUE"));
  kernel_.outer = fixed((std::int64_t{1} << 32) + 2);
  EXPECT_TRUE(fails(outcome(), Failure::Run, "the limit is 2147483647"));
  kernel_.inner = fixed(64, 32);
  EXPECT_TRUE(fails(outcome(), Failure::Run, "the block 64 x 32 x 1 is too large for Mock A"));
  kernel_.outer = fixed(0);
  EXPECT_TRUE(fails(outcome(), Failure::Run, "the grid 0 x 1 x 1 is empty"));
}

TEST_F(CudaCost, WhatNoConfigurationCanCureEndsTheTuning) {
  kernel_.arguments[0] = argument<std::int64_t>(Kind::Scalar, {4});
  EXPECT_EQ(error(), "argument 0 of the kernel scale has 4 bytes, but is given 8");
  kernel_.arguments.push_back(kernel_.arguments[0]);
  EXPECT_EQ(error(), "the kernel scale takes 2 arguments, but is given 3");
  kernel_.name = "func";
  EXPECT_THAT(error(), HasSubstr("no kernel named func"));
  kernel_.checks[0].argument = 0;
  EXPECT_EQ(error(), "argument 0 cannot be checked: only a buffer can");
  kernel_.inner = nullptr;
  EXPECT_EQ(error(), "the kernel func needs a block");
}

TEST_F(CudaCost, ServesANewerGpuThroughPtxAndRefusesAnOlderOne) {
  set_variable("MOCK_CUDA_CAPABILITY", "120");
  EXPECT_EQ(outcome().message, "");
  set_variable("MOCK_CUDA_CAPABILITY", "30");
  EXPECT_THAT(error(), HasSubstr("compute capability 3.0: install an older CUDA toolkit"));
}

TEST_F(CudaCost, TakesTheNewestCompilerThatHasTheArchitecture) {
  set_variable("LD_LIBRARY_PATH", MOCK_CUDA_FOLDER ":" MOCK_CUDA_FOLDER "/older");
  for (const auto& [capability, release] :
       std::map<int, int>{{70, 12}, {72, 12}, {80, 12}, {90, 13}, {99, 13}}) {
    set_variable("MOCK_CUDA_CAPABILITY", std::to_string(capability));
    EXPECT_TRUE(fails(kernel_cost(kernel_)(with(3, 4)), Failure::Compile, "mock " + std::to_string(release)))
        << capability;
  }
}

TEST_F(CudaCost, SaysWhatIsMissing) {
  set_variable("MOCK_CUDA_VERSION", "10020");
  EXPECT_THAT(error(), HasSubstr("NVRTC is missing"));
  const DeviceInfo info = device_info(Language::Cuda, 0, 1);
  EXPECT_EQ(info.name, "Mock B");
  EXPECT_EQ(info.local_memory_bytes, 49152);
  EXPECT_THAT(info.max_group_extent, ElementsAre(1024, 512, 64));
  kernel_.device = 2;
  EXPECT_EQ(error(), "there is no CUDA device 2; the driver has device 0 (Mock A), 1 (Mock B)");
  set_variable("MOCK_CUDA_INIT", "100");
  EXPECT_EQ(error(), "the CUDA driver is installed, but finds no device");
  set_variable("MOCK_CUDA_INIT", "34");
  EXPECT_THAT(error(), HasSubstr("is only the toolkit's stub"));
}

}  // namespace
}  // namespace loopwright::autotune
