#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/driver/shared_library.h"

// As much of CUDA's driver API and of NVRTC as is used, so that no toolkit is needed to build.
// tests/support/driver/cuda_api_test.cpp compares it with the toolkit's headers.

namespace lw::driver {

using CudaContext = struct CudaContextTag*;
using CudaModule = struct CudaModuleTag*;
using CudaFunction = struct CudaFunctionTag*;
using CudaEvent = struct CudaEventTag*;
using CudaStream = struct CudaStreamTag*;
using CudaGraph = struct CudaGraphTag*;
using CudaGraphNode = struct CudaGraphNodeTag*;
using CudaGraphExec = struct CudaGraphExecTag*;
using CudaAddress = std::uint64_t;
using NvrtcProgram = struct NvrtcProgramTag*;

constexpr int kCudaStubLibrary = 34;
constexpr int kCudaNoDevice = 100;
constexpr int kNvrtcInvalidOption = 5;

// Attributes of a device. Those for y and z follow that for x.
constexpr int kMaxThreadsPerBlock = 1;
constexpr int kMaxBlockDimX = 2;
constexpr int kMaxSharedMemoryPerBlock = 8;
constexpr int kMultiprocessorCount = 16;
constexpr int kL2CacheSize = 38;
constexpr int kComputeCapabilityMajor = 75;
constexpr int kComputeCapabilityMinor = 76;
constexpr int kMaxSharedMemoryOnRequest = 97;
// Of a function.
constexpr int kMaxDynamicSharedBytes = 8;

/// The first version of CUDA_KERNEL_NODE_PARAMS.
struct CudaKernelNode {
  CudaFunction function = nullptr;
  std::array<unsigned, 3> blocks{};
  std::array<unsigned, 3> threads{};
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  void** extra = nullptr;
};

#define LW_LOAD(name, ...) int (*name)(__VA_ARGS__) = library[#name]

/// The names without `_v2` are also in the library, as functions with 32-bit sizes and addresses.
struct CudaApi {
  SharedLibrary library;

  LW_LOAD(cuInit, unsigned flags);
  LW_LOAD(cuDriverGetVersion, int* version);
  LW_LOAD(cuGetErrorName, int status, const char** name);
  LW_LOAD(cuDeviceGetCount, int* count);
  LW_LOAD(cuDeviceGet, int* device, int ordinal);
  LW_LOAD(cuDeviceGetName, char* name, int capacity, int device);
  LW_LOAD(cuDeviceGetAttribute, int* value, int attribute, int device);
  LW_LOAD(cuDevicePrimaryCtxRetain, CudaContext* context, int device);
  LW_LOAD(cuDevicePrimaryCtxRelease_v2, int device);
  LW_LOAD(cuCtxPushCurrent_v2, CudaContext context);
  LW_LOAD(cuCtxPopCurrent_v2, CudaContext* context);
  LW_LOAD(cuCtxSynchronize, void);
  LW_LOAD(cuMemAlloc_v2, CudaAddress* address, std::size_t bytes);
  LW_LOAD(cuMemFree_v2, CudaAddress address);
  LW_LOAD(cuMemcpyHtoD_v2, CudaAddress to, const void* from, std::size_t bytes);
  LW_LOAD(cuMemcpyDtoH_v2, void* to, CudaAddress from, std::size_t bytes);
  LW_LOAD(cuMemsetD8_v2, CudaAddress to, unsigned char value, std::size_t bytes);
  LW_LOAD(cuModuleLoadData, CudaModule* module, const void* image);
  LW_LOAD(cuModuleUnload, CudaModule module);
  LW_LOAD(cuModuleGetFunction, CudaFunction* function, CudaModule module, const char* name);
  LW_LOAD(cuModuleGetGlobal_v2, CudaAddress* address, std::size_t* bytes, CudaModule module,
          const char* name);
  LW_LOAD(cuFuncSetAttribute, CudaFunction function, int attribute, int value);
  LW_LOAD(cuLaunchKernel, CudaFunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
          unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, CudaStream stream,
          void** parameters, void** extra);
  LW_LOAD(cuEventCreate, CudaEvent* event, unsigned flags);
  LW_LOAD(cuEventDestroy_v2, CudaEvent event);
  LW_LOAD(cuEventRecord, CudaEvent event, CudaStream stream);
  LW_LOAD(cuEventElapsedTime, float* milliseconds, CudaEvent start, CudaEvent end);
  LW_LOAD(cuGraphCreate, CudaGraph* graph, unsigned flags);
  LW_LOAD(cuGraphDestroy, CudaGraph graph);
  LW_LOAD(cuGraphAddKernelNode, CudaGraphNode* node, CudaGraph graph, const CudaGraphNode* after,
          std::size_t count, const CudaKernelNode* kernel);
  LW_LOAD(cuGraphAddEventRecordNode, CudaGraphNode* node, CudaGraph graph, const CudaGraphNode* after,
          std::size_t count, CudaEvent event);
  LW_LOAD(cuGraphInstantiate_v2, CudaGraphExec* executable, CudaGraph graph, CudaGraphNode* failed, char* log,
          std::size_t capacity);
  LW_LOAD(cuGraphExecDestroy, CudaGraphExec executable);
  LW_LOAD(cuGraphLaunch, CudaGraphExec executable, CudaStream stream);
  /// Null before CUDA 12.4.
  int (*cuFuncGetParamInfo)(CudaFunction function, std::size_t index, std::size_t* offset,
                            std::size_t* bytes) = library.if_present("cuFuncGetParamInfo");
};

struct NvrtcApi {
  SharedLibrary library;

  const char* (*nvrtcGetErrorString)(int status) = library["nvrtcGetErrorString"];
  LW_LOAD(nvrtcVersion, int* major, int* minor);
  LW_LOAD(nvrtcGetNumSupportedArchs, int* count);
  LW_LOAD(nvrtcGetSupportedArchs, int* architectures);
  LW_LOAD(nvrtcCreateProgram, NvrtcProgram* program, const char* source, const char* name, int header_count,
          const char* const* headers, const char* const* header_names);
  LW_LOAD(nvrtcDestroyProgram, NvrtcProgram* program);
  LW_LOAD(nvrtcAddNameExpression, NvrtcProgram program, const char* expression);
  LW_LOAD(nvrtcCompileProgram, NvrtcProgram program, int option_count, const char* const* options);
  LW_LOAD(nvrtcGetLoweredName, NvrtcProgram program, const char* expression, const char** name);
  LW_LOAD(nvrtcGetProgramLogSize, NvrtcProgram program, std::size_t* bytes);
  LW_LOAD(nvrtcGetProgramLog, NvrtcProgram program, char* log);
  LW_LOAD(nvrtcGetCUBINSize, NvrtcProgram program, std::size_t* bytes);
  LW_LOAD(nvrtcGetCUBIN, NvrtcProgram program, char* cubin);
  LW_LOAD(nvrtcGetPTXSize, NvrtcProgram program, std::size_t* bytes);
  LW_LOAD(nvrtcGetPTX, NvrtcProgram program, char* ptx);
};

#undef LW_LOAD

/// Throws Error unless there is a working driver with a device.
const CudaApi& cuda();

/// "CUDA_ERROR_ILLEGAL_ADDRESS".
std::string cuda_error_name(int status);
/// Throws Error unless `status` is success. `action` completes "CUDA cannot ...".
void check_cuda(int status, std::string_view action);

}  // namespace lw::driver
