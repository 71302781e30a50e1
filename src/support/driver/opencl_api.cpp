#include "support/driver/opencl_api.h"

#include "support/base/error.h"

namespace lw::driver {

const OpenClApi& opencl() {
  static const OpenClApi api{SharedLibrary::load(
      "libOpenCL.so.1",
      "the OpenCL library is missing: install a loader, such as Debian's ocl-icd-libopencl1")};
  return api;
}

std::string opencl_error_name(cl_int status) {
#define LW_NAME(code) \
  case code: return #code

  switch (status) {
    LW_NAME(CL_DEVICE_NOT_FOUND);
    LW_NAME(CL_DEVICE_NOT_AVAILABLE);
    LW_NAME(CL_COMPILER_NOT_AVAILABLE);
    LW_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    LW_NAME(CL_OUT_OF_RESOURCES);
    LW_NAME(CL_OUT_OF_HOST_MEMORY);
    LW_NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
    LW_NAME(CL_BUILD_PROGRAM_FAILURE);
    LW_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    LW_NAME(CL_INVALID_VALUE);
    LW_NAME(CL_INVALID_PLATFORM);
    LW_NAME(CL_INVALID_DEVICE);
    LW_NAME(CL_INVALID_CONTEXT);
    LW_NAME(CL_INVALID_QUEUE_PROPERTIES);
    LW_NAME(CL_INVALID_COMMAND_QUEUE);
    LW_NAME(CL_INVALID_MEM_OBJECT);
    LW_NAME(CL_INVALID_SAMPLER);
    LW_NAME(CL_INVALID_BUILD_OPTIONS);
    LW_NAME(CL_INVALID_PROGRAM);
    LW_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    LW_NAME(CL_INVALID_KERNEL_NAME);
    LW_NAME(CL_INVALID_KERNEL_DEFINITION);
    LW_NAME(CL_INVALID_KERNEL);
    LW_NAME(CL_INVALID_ARG_INDEX);
    LW_NAME(CL_INVALID_ARG_VALUE);
    LW_NAME(CL_INVALID_ARG_SIZE);
    LW_NAME(CL_INVALID_KERNEL_ARGS);
    LW_NAME(CL_INVALID_WORK_DIMENSION);
    LW_NAME(CL_INVALID_WORK_GROUP_SIZE);
    LW_NAME(CL_INVALID_WORK_ITEM_SIZE);
    LW_NAME(CL_INVALID_EVENT);
    LW_NAME(CL_INVALID_OPERATION);
    LW_NAME(CL_INVALID_BUFFER_SIZE);
    LW_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    default: return fmt::format("OpenCL error {}", status);
  }
#undef LW_NAME
}

void check_opencl(cl_int status, std::string_view action) {
  if (status != CL_SUCCESS) fail("OpenCL cannot {}: {}", action, opencl_error_name(status));
}

}  // namespace lw::driver
