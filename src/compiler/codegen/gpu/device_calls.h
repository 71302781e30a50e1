#pragma once

#include "compiler/codegen/cpu/abi.h"
#include "compiler/codegen/gpu/gpu_kernel.h"

namespace lw::codegen {

struct DevicePlace {
  const driver::Buffer* buffer = nullptr;
  /// In bytes.
  int64_t offset = 0;
};

/// Deals out aligned parts of a buffer that is yet to be allocated.
class DeviceLayout {
 public:
  /// Returns the offset.
  int64_t add(size_t bytes);
  [[nodiscard]] size_t bytes() const { return static_cast<size_t>(bytes_); }

 private:
  int64_t bytes_ = 0;
};

/// Where one call of a kernel finds its memory.
struct DeviceCall {
  /// The arguments, then the prepared buffers.
  std::vector<DevicePlace> buffers;
  DevicePlace workspace;
};

/// Calls of kernels that a device makes one after the other, as often as wanted.
class DeviceCalls {
 public:
  enum class Part : std::uint8_t { Prepare, Run };
  struct Failure {
    size_t call;
    Fault fault;
  };

  /// The calls' memory must outlive this.
  DeviceCalls(driver::Device& device, Part part, std::span<const std::pair<GpuKernel, DeviceCall>> calls);

  // These two throw driver::Fault if a kernel goes wrong, and return seconds by the device's events.
  /// Makes all the calls so many times over.
  double run(int times = 1) { return std::chrono::duration<double>(sequence_->run(times)).count(); }
  /// Makes them once, and times each. Every launch then takes a little longer.
  std::vector<double> time_each();

  [[nodiscard]] size_t launches_of(size_t call) const { return launches_[call]; }
  /// The first call that has met an index out of range since this was last asked.
  std::optional<Failure> take_failure();

 private:
  std::vector<GpuKernel> kernels_;
  std::vector<size_t> launches_;
  /// A Fault for each call; null if none checks an index.
  std::unique_ptr<driver::Buffer> faults_;
  std::unique_ptr<driver::Sequence> sequence_;
};

}  // namespace lw::codegen
