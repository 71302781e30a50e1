// The real compiler, where it is installed. It needs no GPU.

#include "support/driver/nvrtc.h"

#include <gmock/gmock.h>

#include "support/base/error_text.h"
#include "support/driver/nvrtc_files.h"

namespace lw::driver {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class RealNvrtc : public testing::Test {
 protected:
  void SetUp() override {
    const std::string error = error_text([&] { nvrtc_ = std::make_unique<Nvrtc>(); });
    if (!nvrtc_) GTEST_SKIP() << error;
  }

  std::unique_ptr<Nvrtc> nvrtc_;
};

const std::string kKernels = R"(
#define WIDTH 4
__constant__ float offset;
extern "C" __global__ void plain(float* y) { *y = offset; }
namespace blas { template <int N> __global__ void fill(float* y) { *y = N; } })";

TEST_F(RealNvrtc, MakesACubinAndFindsNamesOfEitherLinkage) {
  const CudaBinary binary = nvrtc_->compile(
      {.text = kKernels, .kernels = {"plain", "blas::fill<WIDTH>"}, .variables = {"offset"}}, 80);
  EXPECT_THAT(binary.image, StartsWith("\177ELF"));
  EXPECT_EQ(binary.symbols.at("plain"), "plain");
  EXPECT_EQ(binary.symbols.at("blas::fill<WIDTH>"), "_ZN4blas4fillILi4EEEvPf");
  EXPECT_EQ(binary.symbols.at("offset"), "offset");
}

TEST_F(RealNvrtc, MakesPtxForANewerGpuOrWhenAsked) {
  EXPECT_THAT(nvrtc_->compile({.text = kKernels}, 990).image, HasSubstr(".entry plain"));
  EXPECT_THAT(nvrtc_->compile({.text = kKernels, .flags = {"-arch=compute_75"}}, 80).image,
              HasSubstr(".target sm_75"));
  EXPECT_THAT(error_text([&] { return nvrtc_->architecture_flag(20); }), HasSubstr("compute capability 2.0"));
}

TEST_F(RealNvrtc, FindsTheToolkitsHeaders) {
  if (cuda_header_folders(load_nvrtc(Nvrtc::kNewestRelease)).empty())
    GTEST_SKIP() << "NVRTC came without headers";
  const Source source{.text =
                          "#include <cuda_fp16.h>\n__global__ void f(__half* y) { *y = __float2half(1); }"};
  EXPECT_THAT(nvrtc_->compile(source, 80).image, StartsWith("\177ELF"));
}

TEST_F(RealNvrtc, TellsAMismatchFromAnErrorInTheSource) {
  EXPECT_THROW(std::ignore = nvrtc_->compile({.text = kKernels, .kernels = {"plane"}}, 80), Mismatch);
  EXPECT_THROW(std::ignore = nvrtc_->compile({.text = kKernels, .flags = {"--no-such-flag"}}, 80), Mismatch);
  const Source broken{.text = "\n__global__ void f() { missing = 1; }", .kernels = {"f"}};
  EXPECT_THAT(
      error_text([&] { return nvrtc_->compile(broken, 80); }),
      AllOf(StartsWith("the kernel does not compile"), HasSubstr("(2): error"), HasSubstr("missing")));
}

TEST(Nvrtc, SaysThatItIsMissing) {
  EXPECT_THAT(error_text([] { return Nvrtc(10); }), HasSubstr("NVRTC is missing"));
}

}  // namespace
}  // namespace lw::driver
