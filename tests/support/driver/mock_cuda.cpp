// A CUDA driver without a GPU. Like the real one, it wants cuInit and a context first, and stays broken after
// a fault. Its "binaries" are source text from the mock NVRTC, and every kernel is
//   scale(int n, float* y): y[i] = y[i] * FACTOR + offset, for each thread i < n.
// The macro FAULT makes it fault (1), crash (2) or hang (3). Launch k of a module takes k microseconds a
// block. A kernel that Loopwright has generated takes two buffers and a millisecond, and does nothing; with
// 13 threads in a block, it faults. If MOCK_CUDA_EXCLUSIVE names a file, only one process at a time gets a
// context, and adds its program's name to that file.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

namespace {

enum Status : std::uint16_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kNotInitialized = 3,
  kDeviceUnavailable = 46,
  kInvalidContext = 201,
  kNoBinaryForGpu = 209,
  kNotFound = 500,
  kIllegalAddress = 700
};

struct Module {
  [[nodiscard]] int macro(const std::string& name) const {
    const std::string definition = "#define " + name + " ";
    const std::size_t at = text.find(definition);
    return at == std::string::npos ? 0 : std::stoi(text.substr(at + definition.size()));
  }

  [[nodiscard]] bool is_generated() const { return text.find("KERNEL(") != std::string::npos; }

  std::string text;
  float offset = 0;
  int launches = 0;
  unsigned allowed_shared_bytes = 49152;
};

struct KernelNode {
  Module* function;
  std::array<unsigned, 3> blocks;
  std::array<unsigned, 3> threads;
};

using Graph = std::vector<std::function<void()>>;
constexpr unsigned kFaultingThreads = 13;

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

bool initialized = false;
Status lasting_status = kSuccess;
thread_local int pushed_contexts = 0;
double clock_milliseconds = 0;

Status context_status() { return pushed_contexts > 0 ? lasting_status : kInvalidContext; }

void* host_address(std::uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned /*flags*/) {
  const int status = setting("MOCK_CUDA_INIT", kSuccess);
  initialized = status == kSuccess;
  return status;
}
int cuDriverGetVersion(int* version) {
  *version = setting("MOCK_CUDA_VERSION", 13000);
  return kSuccess;
}
int cuGetErrorName(int status, const char** name) {
  *name = status == kIllegalAddress ? "CUDA_ERROR_ILLEGAL_ADDRESS"
          : status == kInvalidValue ? "CUDA_ERROR_INVALID_VALUE"
                                    : nullptr;
  return *name != nullptr ? kSuccess : kInvalidValue;
}
int cuDeviceGetCount(int* count) {
  *count = 2;
  return initialized ? kSuccess : kNotInitialized;
}
int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return kSuccess;
}
int cuDeviceGetName(char* name, int capacity, int device) {
  std::snprintf(name, capacity, "Mock %c", 'A' + device);
  return kSuccess;
}
int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  switch (attribute) {
    case 1:
    case 2: *value = 1024; break;
    case 3: *value = 512; break;
    case 4: *value = 64; break;
    case 8: *value = 49152; break;
    case 16: *value = 4; break;
    case 38: *value = 1 << 20; break;
    case 97: *value = 100'000; break;
    case 75: *value = setting("MOCK_CUDA_CAPABILITY", 90) / 10; break;
    case 76: *value = setting("MOCK_CUDA_CAPABILITY", 90) % 10; break;
    default: return kInvalidValue;
  }
  return kSuccess;
}
int cuDevicePrimaryCtxRetain(void** context, int /*device*/) {
  if (const char* users = std::getenv("MOCK_CUDA_EXCLUSIVE")) {
    static const int file = open(users, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (flock(file, LOCK_EX | LOCK_NB) != 0) return kDeviceUnavailable;
    dprintf(file, "%s\n", program_invocation_short_name);
  }
  *context = &lasting_status;
  return kSuccess;
}
int cuDevicePrimaryCtxRelease_v2(int /*device*/) { return kSuccess; }
int cuCtxPushCurrent_v2(void* context) {
  if (context != &lasting_status) return kInvalidContext;
  ++pushed_contexts;
  return kSuccess;
}
int cuCtxPopCurrent_v2(void** /*context*/) { return pushed_contexts-- > 0 ? kSuccess : kInvalidContext; }
int cuCtxSynchronize() { return context_status(); }

int cuMemAlloc_v2(std::uint64_t* address, std::size_t bytes) {
  if (bytes == 0) return kInvalidValue;
  *address = reinterpret_cast<std::uint64_t>(std::malloc(bytes));
  return context_status();
}
int cuMemFree_v2(std::uint64_t address) {
  std::free(host_address(address));
  return context_status();
}
int cuMemcpyHtoD_v2(std::uint64_t to, const void* from, std::size_t bytes) {
  std::memcpy(host_address(to), from, bytes);
  return context_status();
}
int cuMemcpyDtoH_v2(void* to, std::uint64_t from, std::size_t bytes) {
  std::memcpy(to, host_address(from), bytes);
  return context_status();
}

int cuMemsetD8_v2(std::uint64_t to, unsigned char value, std::size_t bytes) {
  std::memset(host_address(to), value, bytes);
  return context_status();
}

int cuModuleLoadData(Module** module, const char* image) {
  const std::string text = image;
  const std::string own_cubin = "sm_" + std::to_string(setting("MOCK_CUDA_CAPABILITY", 90));
  if (!text.starts_with(own_cubin) && !text.starts_with("compute_")) return kNoBinaryForGpu;
  *module = new Module{text};
  return context_status();
}
int cuModuleUnload(Module* module) {
  delete module;
  return context_status();
}
int cuModuleGetFunction(Module** function, Module* module, const char* name) {
  *function = module;
  return std::strcmp(name, "_Zscale") == 0 || module->is_generated() ? context_status() : kNotFound;
}
int cuModuleGetGlobal_v2(std::uint64_t* address, std::size_t* bytes, Module* module, const char* name) {
  *address = reinterpret_cast<std::uint64_t>(&module->offset);
  *bytes = sizeof module->offset;
  return std::strcmp(name, "_Z&offset") == 0 ? context_status() : kNotFound;
}
int cuFuncGetParamInfo(Module* function, std::size_t index, std::size_t* offset, std::size_t* bytes) {
  if (function->is_generated()) {
    *bytes = sizeof(void*);
    return index < 4 ? kSuccess : kInvalidValue;
  }
  *offset = 8 * index;
  *bytes = index == 0 ? sizeof(int) : sizeof(float*);
  return index < 2 ? kSuccess : kInvalidValue;
}
int cuFuncSetAttribute(Module* function, int attribute, int value) {
  if (attribute != 8 || value > 100'000) return kInvalidValue;
  function->allowed_shared_bytes = value;
  return context_status();
}

int cuLaunchKernel(Module* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void* /*stream*/,
                   void** parameters, void** /*extra*/) {
  if (context_status() != kSuccess) return context_status();
  if (grid_y > 65535 || shared_bytes > function->allowed_shared_bytes) return kInvalidValue;
  const int fault = function->macro("FAULT");
  if (fault == 1) lasting_status = kIllegalAddress;
  if (fault == 2) std::abort();
  if (fault == 3) pause();
  const unsigned n = *static_cast<int*>(parameters[0]);
  float* y = *static_cast<float**>(parameters[1]);
  const unsigned blocks = grid_x * grid_y * grid_z;
  const auto factor = static_cast<float>(function->macro("FACTOR"));
  for (unsigned i = 0; i < n && i < blocks * block_x * block_y * block_z; ++i)
    y[i] = y[i] * factor + function->offset;
  clock_milliseconds += 0.001 * ++function->launches * blocks;
  return kSuccess;
}

int cuGraphCreate(Graph** graph, unsigned /*flags*/) {
  *graph = new Graph;
  return context_status();
}
int cuGraphDestroy(Graph* graph) {
  delete graph;
  return context_status();
}
int cuGraphAddKernelNode(void** node, Graph* graph, const void* /*after*/, std::size_t /*count*/,
                         const KernelNode* kernel) {
  *node = graph;
  const bool faults = kernel->threads[0] == kFaultingThreads;
  graph->emplace_back([faults] {
    clock_milliseconds += 1;
    if (faults) lasting_status = kIllegalAddress;
  });
  return context_status();
}
int cuGraphAddEventRecordNode(void** node, Graph* graph, const void* /*after*/, std::size_t /*count*/,
                              double* event) {
  *node = graph;
  graph->emplace_back([event] { *event = clock_milliseconds; });
  return context_status();
}
int cuGraphInstantiate_v2(Graph** executable, const Graph* graph, void* /*failed*/, char* /*log*/,
                          std::size_t /*capacity*/) {
  *executable = new Graph(*graph);
  return context_status();
}
int cuGraphExecDestroy(Graph* executable) { return cuGraphDestroy(executable); }
int cuGraphLaunch(const Graph* executable, void* /*stream*/) {
  const Status before = context_status();
  for (const auto& node : *executable) node();
  return before;
}

int cuEventCreate(double** event, unsigned /*flags*/) {
  *event = new double;
  return context_status();
}
int cuEventDestroy_v2(double* event) {
  delete event;
  return context_status();
}
int cuEventRecord(double* event, void* /*stream*/) {
  *event = clock_milliseconds;
  return context_status();
}
int cuEventElapsedTime(float* milliseconds, const double* start, const double* end) {
  *milliseconds = static_cast<float>(*end - *start);
  return context_status();
}

}  // extern "C"
#pragma GCC visibility pop
