#include <algorithm>

#include "support/driver/cuda_program.h"

namespace lw::driver {
namespace {

int device_at(int ordinal) {
  int device = 0;
  check_cuda(cuda().cuDeviceGet(&device, ordinal), "find the device");
  return device;
}

std::string name_of(int device) {
  std::array<char, 256> name{};
  check_cuda(cuda().cuDeviceGetName(name.data(), name.size() - 1, device), "describe the device");
  return name.data();
}

int find_device(int ordinal) {
  int count = 0;
  check_cuda(cuda().cuDeviceGetCount(&count), "list its devices");
  if (ordinal >= 0 && ordinal < count) return device_at(ordinal);
  std::vector<std::string> names(count);
  for (int i = 0; i < count; ++i) names[i] = name_of(device_at(i));
  fail("there is no CUDA device {}; the driver has {}", ordinal,
       count == 0 ? "none" : "device " + numbered(names));
}

int attribute(int device, int key) {
  int value = 0;
  check_cuda(cuda().cuDeviceGetAttribute(&value, key, device), "describe the device");
  return value;
}

int driver_release() {
  int version = 0;
  check_cuda(cuda().cuDriverGetVersion(&version), "tell its version");
  return version / 1000;
}

class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int device)
      : device_(device),
        capability_(10 * attribute(device, kComputeCapabilityMajor) +
                    attribute(device, kComputeCapabilityMinor)),
        compiler_(driver_release(), capability_) {
    // A GPU that is too old for the compiler is refused now, and not for each program.
    static_cast<void>(compiler_.architecture_flag(capability_));
    check_cuda(cuda().cuDevicePrimaryCtxRetain(&context_, device), "open " + name_of(device));
  }
  CudaDevice(const CudaDevice&) = delete;
  CudaDevice& operator=(const CudaDevice&) = delete;
  ~CudaDevice() override { cuda().cuDevicePrimaryCtxRelease_v2(device_); }

  std::unique_ptr<Program> compile(const Source& source) override {
    return load_cuda(context_, compiler_.compile(source, capability_));
  }

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    return std::make_unique<CudaBuffer>(context_, bytes);
  }
  std::unique_ptr<Sequence> record(std::span<const Launch> launches) override {
    return record_cuda(context_, launches);
  }

 private:
  int device_;
  int capability_;
  Nvrtc compiler_;
  CudaContext context_ = nullptr;
};

}  // namespace

CudaBuffer::CudaBuffer(CudaContext context, std::size_t bytes)
    : context_(context), bytes_(std::max<std::size_t>(bytes, 1)) {
  const Entered entered(context_);
  check_cuda(cuda().cuMemAlloc_v2(&address_, bytes_), fmt::format("allocate {} bytes", bytes));
}

CudaBuffer::~CudaBuffer() {
  const Entered entered(context_);
  cuda().cuMemFree_v2(address_);
}

void CudaBuffer::upload(std::span<const std::byte> bytes, std::size_t offset) {
  const Entered entered(context_);
  if (!bytes.empty())
    check_cuda(cuda().cuMemcpyHtoD_v2(address_ + offset, bytes.data(), bytes.size()), "upload a buffer");
}

void CudaBuffer::download(std::span<std::byte> bytes, std::size_t offset) {
  const Entered entered(context_);
  if (!bytes.empty())
    check_cuda(cuda().cuMemcpyDtoH_v2(bytes.data(), address_ + offset, bytes.size()), "download a buffer");
}

void CudaBuffer::fill(std::byte value) {
  const Entered entered(context_);
  check_cuda(cuda().cuMemsetD8_v2(address_, std::to_integer<unsigned char>(value), bytes_), "fill a buffer");
}

DeviceInfo describe_cuda(int device) {
  const int id = find_device(device);
  return {.name = name_of(id),
          .local_memory_bytes = attribute(id, kMaxSharedMemoryPerBlock),
          .max_group_size = attribute(id, kMaxThreadsPerBlock),
          .max_group_extent = {attribute(id, kMaxBlockDimX), attribute(id, kMaxBlockDimX + 1),
                               attribute(id, kMaxBlockDimX + 2)},
          .max_local_memory_bytes =
              std::max(attribute(id, kMaxSharedMemoryPerBlock), attribute(id, kMaxSharedMemoryOnRequest)),
          .compute_units = attribute(id, kMultiprocessorCount),
          .cache_bytes = attribute(id, kL2CacheSize)};
}

std::unique_ptr<Device> open_cuda(int device) { return std::make_unique<CudaDevice>(find_device(device)); }

}  // namespace lw::driver
