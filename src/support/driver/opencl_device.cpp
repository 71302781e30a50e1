#include <algorithm>
#include <utility>

#include "support/driver/opencl_program.h"

namespace lw::driver {
namespace {

/// What the loader answers when no driver is installed.
constexpr cl_int kNoPlatform = -1001;

std::vector<cl_platform_id> all_platforms() {
  cl_uint count = 0;
  const cl_int status = opencl().clGetPlatformIDs(0, nullptr, &count);
  if (status != kNoPlatform) check_opencl(status, "list its platforms");
  if (count == 0) {
    fail("the OpenCL library finds no platform: install a driver, such as your GPU's or PoCL for the CPU");
  }
  std::vector<cl_platform_id> platforms(count);
  check_opencl(opencl().clGetPlatformIDs(count, platforms.data(), nullptr), "list its platforms");
  return platforms;
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  if (opencl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return {};
  std::vector<cl_device_id> devices(count);
  check_opencl(opencl().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
               "list a platform's devices");
  return devices;
}

std::string name_of(cl_device_id device) {
  return opencl_text(opencl().clGetDeviceInfo, device, CL_DEVICE_NAME);
}

std::string inventory(const std::vector<cl_platform_id>& platforms) {
  std::string text;
  for (std::size_t i = 0; i < platforms.size(); ++i) {
    std::vector<std::string> names;
    for (cl_device_id device : devices_of(platforms[i])) names.push_back(name_of(device));
    text += fmt::format("; platform {} ({}) has {}", i,
                        opencl_text(opencl().clGetPlatformInfo, platforms[i], CL_PLATFORM_NAME),
                        names.empty() ? "no device" : "device " + numbered(names));
  }
  return text;
}

cl_device_id find_device(int platform, int device) {
  const std::vector<cl_platform_id> platforms = all_platforms();
  if (platform < 0 || platform >= std::ssize(platforms)) {
    fail("there is no OpenCL platform {}{}", platform, inventory(platforms));
  }
  const std::vector<cl_device_id> devices = devices_of(platforms[platform]);
  if (device < 0 || device >= std::ssize(devices)) {
    fail("there is no device {} on OpenCL platform {}{}", device, platform, inventory(platforms));
  }
  return devices[device];
}

template <typename T>
T property(cl_device_id device, cl_device_info key) {
  T value{};
  check_opencl(opencl().clGetDeviceInfo(device, key, sizeof value, &value, nullptr), "describe the device");
  return value;
}

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(cl_device_id device) : device_(device) {
    cl_int status = CL_SUCCESS;
    context_.reset(opencl().clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
    check_opencl(status, "open " + name_of(device));
    commands_.reset(
        opencl().clCreateCommandQueue(context_.get(), device, CL_QUEUE_PROFILING_ENABLE, &status));
    check_opencl(status, "make a queue on " + name_of(device));
  }

  std::unique_ptr<Program> compile(const Source& source) override { return compile_opencl(queue(), source); }

  std::unique_ptr<Buffer> allocate(std::size_t bytes) override {
    return std::make_unique<OpenClBuffer>(queue(), bytes);
  }
  std::unique_ptr<Sequence> record(std::span<const Launch> launches) override {
    return record_opencl(queue(), launches);
  }

 private:
  [[nodiscard]] OpenClQueue queue() const { return {device_, context_.get(), commands_.get()}; }

  cl_device_id device_;
  Owned<cl_context> context_{nullptr, opencl().clReleaseContext};
  Owned<cl_command_queue> commands_{nullptr, opencl().clReleaseCommandQueue};
};

}  // namespace

OpenClBuffer::OpenClBuffer(const OpenClQueue& queue, std::size_t bytes)
    : queue_(queue), bytes_(std::max<std::size_t>(bytes, 1)) {
  cl_int status = CL_SUCCESS;
  memory_.reset(opencl().clCreateBuffer(queue.context, CL_MEM_READ_WRITE, bytes_, nullptr, &status));
  check_opencl(status, fmt::format("allocate {} bytes", bytes));
}

void OpenClBuffer::upload(std::span<const std::byte> bytes, std::size_t offset) {
  if (bytes.empty()) return;
  check_opencl(opencl().clEnqueueWriteBuffer(queue_.commands, memory(), CL_TRUE, offset, bytes.size(),
                                             bytes.data(), 0, nullptr, nullptr),
               "upload a buffer");
  // A blocking write promises only that the host's copy is free again.
  check_opencl(opencl().clFinish(queue_.commands), "upload a buffer");
}

void OpenClBuffer::download(std::span<std::byte> bytes, std::size_t offset) {
  if (bytes.empty()) return;
  check_opencl(opencl().clEnqueueReadBuffer(queue_.commands, memory(), CL_TRUE, offset, bytes.size(),
                                            bytes.data(), 0, nullptr, nullptr),
               "download a buffer");
}

void OpenClBuffer::fill(std::byte value) {
  check_opencl(
      opencl().clEnqueueFillBuffer(queue_.commands, memory(), &value, 1, 0, bytes_, 0, nullptr, nullptr),
      "fill a buffer");
}

DeviceInfo describe_opencl(int platform, int device) {
  cl_device_id id = find_device(platform, device);
  // There is an entry for each dimension, of which a device has three or a few more.
  const auto extent = property<std::array<std::size_t, 16>>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  DeviceInfo info{
      .name = name_of(id),
      .local_memory_bytes = static_cast<std::int64_t>(property<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE)),
      .max_group_size = static_cast<std::int64_t>(property<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE))};
  std::copy_n(extent.begin(), info.max_group_extent.size(), info.max_group_extent.begin());
  info.max_local_memory_bytes = info.local_memory_bytes;
  info.compute_units = property<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  info.cache_bytes = static_cast<std::int64_t>(property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE));
  return info;
}

std::unique_ptr<Device> open_opencl(int platform, int device) {
  return std::make_unique<OpenClDevice>(find_device(platform, device));
}

}  // namespace lw::driver
