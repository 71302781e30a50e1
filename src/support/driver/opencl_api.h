#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>
#include <string_view>

#include "support/driver/shared_library.h"

namespace lw::driver {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define LW_LOAD(name) decltype(&::name) name = library[#name]

/// The functions of the OpenCL loader.
struct OpenClApi {
  SharedLibrary library;

  LW_LOAD(clGetPlatformIDs);
  LW_LOAD(clGetPlatformInfo);
  LW_LOAD(clGetDeviceIDs);
  LW_LOAD(clGetDeviceInfo);
  LW_LOAD(clCreateContext);
  LW_LOAD(clReleaseContext);
  LW_LOAD(clCreateCommandQueue);
  LW_LOAD(clReleaseCommandQueue);
  LW_LOAD(clCreateBuffer);
  LW_LOAD(clReleaseMemObject);
  LW_LOAD(clEnqueueWriteBuffer);
  LW_LOAD(clEnqueueReadBuffer);
  LW_LOAD(clEnqueueFillBuffer);
  LW_LOAD(clCreateProgramWithSource);
  LW_LOAD(clBuildProgram);
  LW_LOAD(clGetProgramInfo);
  LW_LOAD(clGetProgramBuildInfo);
  LW_LOAD(clReleaseProgram);
  LW_LOAD(clCreateKernel);
  LW_LOAD(clGetKernelInfo);
  LW_LOAD(clGetKernelArgInfo);
  LW_LOAD(clSetKernelArg);
  LW_LOAD(clReleaseKernel);
  LW_LOAD(clEnqueueNDRangeKernel);
  LW_LOAD(clFinish);
  LW_LOAD(clWaitForEvents);
  LW_LOAD(clGetEventProfilingInfo);
  LW_LOAD(clReleaseEvent);
};

#undef LW_LOAD

/// Throws Error if the loader is not installed.
const OpenClApi& opencl();

/// "CL_INVALID_WORK_GROUP_SIZE".
std::string opencl_error_name(cl_int status);
/// Throws Error unless `status` is success. `action` completes "OpenCL cannot ...".
void check_opencl(cl_int status, std::string_view action);

/// The text that one of the clGet...Info functions gives for `keys`, or none.
template <typename GetInfo, typename... Keys>
std::string opencl_text(GetInfo get_info, Keys... keys) {
  std::size_t size = 0;
  if (get_info(keys..., 0, nullptr, &size) != CL_SUCCESS) return "";
  std::string text(size, '\0');
  if (get_info(keys..., size, text.data(), nullptr) != CL_SUCCESS) return "";
  return text.substr(0, text.find('\0'));
}

}  // namespace lw::driver
