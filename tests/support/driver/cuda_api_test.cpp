// Our declarations against the toolkit's, where it is installed.

#include "support/driver/cuda_api.h"

#include <gtest/gtest.h>

#include <type_traits>

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>)
#include <cuda.h>
#include <nvrtc.h>
#endif

namespace lw::driver {
namespace {

#if CUDA_VERSION >= 12040

/// How a value is passed: "p" for each level of pointer, then the kind and size of what is known of the rest.
template <typename T>
std::string shape() {
  if constexpr (std::is_pointer_v<T>) {
    return "p" + shape<std::remove_pointer_t<T>>();
  } else if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    return (std::is_floating_point_v<T> ? "f" : "i") + std::to_string(sizeof(T));
  } else {
    return "";
  }
}

template <typename Result, typename... Parameters>
std::string signature(Result (* /*function*/)(Parameters...)) {
  return (shape<Result>() + ... + (" " + shape<Parameters>()));
}

// Where the header has a macro from a name to a later version, our member must be that version to compile.
#define EXPECT_DECLARED(Api, name) EXPECT_EQ(signature(decltype(Api::name){}), signature(decltype(&::name){}))

TEST(CudaApi, DeclaresTheDriversFunctionsAsItsHeaderDoes) {
  EXPECT_DECLARED(CudaApi, cuInit);
  EXPECT_DECLARED(CudaApi, cuDriverGetVersion);
  EXPECT_DECLARED(CudaApi, cuGetErrorName);
  EXPECT_DECLARED(CudaApi, cuDeviceGetCount);
  EXPECT_DECLARED(CudaApi, cuDeviceGet);
  EXPECT_DECLARED(CudaApi, cuDeviceGetName);
  EXPECT_DECLARED(CudaApi, cuDeviceGetAttribute);
  EXPECT_DECLARED(CudaApi, cuDevicePrimaryCtxRetain);
  EXPECT_DECLARED(CudaApi, cuDevicePrimaryCtxRelease_v2);
  EXPECT_DECLARED(CudaApi, cuCtxPushCurrent_v2);
  EXPECT_DECLARED(CudaApi, cuCtxPopCurrent_v2);
  EXPECT_DECLARED(CudaApi, cuCtxSynchronize);
  EXPECT_DECLARED(CudaApi, cuMemAlloc_v2);
  EXPECT_DECLARED(CudaApi, cuMemFree_v2);
  EXPECT_DECLARED(CudaApi, cuMemcpyHtoD_v2);
  EXPECT_DECLARED(CudaApi, cuMemcpyDtoH_v2);
  EXPECT_DECLARED(CudaApi, cuModuleLoadData);
  EXPECT_DECLARED(CudaApi, cuModuleUnload);
  EXPECT_DECLARED(CudaApi, cuModuleGetFunction);
  EXPECT_DECLARED(CudaApi, cuModuleGetGlobal_v2);
  EXPECT_DECLARED(CudaApi, cuFuncSetAttribute);
  EXPECT_DECLARED(CudaApi, cuLaunchKernel);
  EXPECT_DECLARED(CudaApi, cuEventCreate);
  EXPECT_DECLARED(CudaApi, cuEventDestroy_v2);
  EXPECT_DECLARED(CudaApi, cuEventRecord);
  EXPECT_DECLARED(CudaApi, cuFuncGetParamInfo);
  EXPECT_DECLARED(CudaApi, cuMemsetD8_v2);
  EXPECT_DECLARED(CudaApi, cuGraphCreate);
  EXPECT_DECLARED(CudaApi, cuGraphDestroy);
  EXPECT_DECLARED(CudaApi, cuGraphAddEventRecordNode);
  EXPECT_DECLARED(CudaApi, cuGraphExecDestroy);
  EXPECT_DECLARED(CudaApi, cuGraphLaunch);
  EXPECT_EQ(sizeof(CudaKernelNode), sizeof(CUDA_KERNEL_NODE_PARAMS_v1));
  EXPECT_EQ(offsetof(CudaKernelNode, parameters), offsetof(CUDA_KERNEL_NODE_PARAMS_v1, kernelParams));
  // Its second version takes the same, but only the first is in drivers before 12.8.
  using Theirs = decltype(&::cuEventElapsedTime);
#undef cuEventElapsedTime
  EXPECT_EQ(signature(decltype(CudaApi::cuEventElapsedTime){}), signature(Theirs{}));
}

TEST(CudaApi, DeclaresNvrtcsFunctionsAsItsHeaderDoes) {
  EXPECT_DECLARED(NvrtcApi, nvrtcGetErrorString);
  EXPECT_DECLARED(NvrtcApi, nvrtcVersion);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetNumSupportedArchs);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetSupportedArchs);
  EXPECT_DECLARED(NvrtcApi, nvrtcCreateProgram);
  EXPECT_DECLARED(NvrtcApi, nvrtcDestroyProgram);
  EXPECT_DECLARED(NvrtcApi, nvrtcAddNameExpression);
  EXPECT_DECLARED(NvrtcApi, nvrtcCompileProgram);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetLoweredName);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetProgramLogSize);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetProgramLog);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetCUBINSize);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetCUBIN);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetPTXSize);
  EXPECT_DECLARED(NvrtcApi, nvrtcGetPTX);
}

TEST(CudaApi, HasTheHeadersNumbers) {
  EXPECT_EQ(kCudaStubLibrary, CUDA_ERROR_STUB_LIBRARY);
  EXPECT_EQ(kCudaNoDevice, CUDA_ERROR_NO_DEVICE);
  EXPECT_EQ(kNvrtcInvalidOption, NVRTC_ERROR_INVALID_OPTION);
  EXPECT_EQ(kMaxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_EQ(kMaxBlockDimX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  EXPECT_EQ(kMaxBlockDimX + 2, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z);
  EXPECT_EQ(kMaxSharedMemoryPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  EXPECT_EQ(kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(kL2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_EQ(kMaxSharedMemoryOnRequest, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  EXPECT_EQ(kComputeCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_EQ(kComputeCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  EXPECT_EQ(kMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
}

#else

TEST(CudaApi, MatchesTheToolkit) { GTEST_SKIP() << "needs the headers of CUDA 12.4 or later"; }

#endif

}  // namespace
}  // namespace lw::driver
