#include <gmock/gmock.h>

#include "support/base/error_text.h"
#include "support/driver/device.h"
#include "support/driver/shared_library.h"

namespace lw::driver {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(OpenCl, RunsAKernelAndRefusesArgumentsThatDoNotFit) {
  const std::unique_ptr<Device> device = open({});
  const std::unique_ptr<Program> program = device->compile({.text = R"(
      kernel void reverse(int add, global int* y, local int* copy) {
        copy[get_local_id(0)] = y[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        y[get_global_id(0)] = copy[LAST - get_local_id(0)] + add;
      })",
                                                            .flags = {"-DLAST=1"},
                                                            .kernels = {"reverse"}});
  std::array values{1, 2, 3, 4};
  const std::unique_ptr<Buffer> buffer = device->allocate(sizeof values);
  buffer->upload(std::as_bytes(std::span(values)));
  const std::array add{10};
  const Scalar scalar = std::as_bytes(std::span(add));
  const auto launch = [&](const std::vector<Argument>& arguments, std::int64_t group = 2) {
    return program->launch("reverse", {{4, 1, 1}, Extent{group, 1, 1}}, arguments);
  };

  launch({scalar, buffer.get(), LocalMemory{8}});
  buffer->download(std::as_writable_bytes(std::span(values)));
  EXPECT_THAT(values, ElementsAre(12, 11, 14, 13));

  EXPECT_EQ(error_text([&] { launch({scalar}); }), "the kernel reverse takes 3 arguments, but is given 1");
  EXPECT_THAT(error_text([&] { launch({scalar, scalar, LocalMemory{8}}); }),
              AllOf(HasSubstr("argument 1"), HasSubstr("must be a buffer, but is given a scalar")));
  EXPECT_THAT(error_text([&] { launch({scalar.first(2), buffer.get(), LocalMemory{8}}); }),
              HasSubstr("cannot take a scalar of 2 bytes"));
  EXPECT_THAT(error_text([&] { launch({scalar, buffer.get(), LocalMemory{8}}, 3); }),
              HasSubstr("local size 3 x 1 x 1: CL_INVALID_WORK_GROUP_SIZE"));
}

TEST(OpenCl, ListsTheDevicesThatExist) {
  const DeviceInfo first = describe({});
  EXPECT_GE(first.max_group_size, first.max_group_extent[2]);
  EXPECT_GE(first.max_group_extent[2], 1);
  EXPECT_THAT(error_text([] { describe({.platform = 99}); }),
              AllOf(HasSubstr("no OpenCL platform 99"), HasSubstr("device 0 (" + first.name + ")")));
  EXPECT_THAT(error_text([] { open({.device = -1}); }), HasSubstr("no device -1 on OpenCL platform 0"));
}

TEST(SharedLibrary, SaysWhatIsMissing) {
  EXPECT_THAT(error_text([] { SharedLibrary::load("libloopwright-absent.so", "it is missing"); }),
              HasSubstr("it is missing (libloopwright-absent.so"));
  EXPECT_THAT(error_text([] { SharedLibrary::load("libOpenCL.so.1", "")["clAbsent"]; }),
              HasSubstr("libOpenCL.so.1 is too old: it has no clAbsent"));
}

}  // namespace
}  // namespace lw::driver
