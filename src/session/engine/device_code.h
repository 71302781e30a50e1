#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/codegen/gpu/device_calls.h"
#include "session/engine/executable.h"

namespace lw::engine {

/// A constant on a device, or what a kernel has made of some.
struct Resident {
  std::unique_ptr<driver::Buffer> buffer;
  /// Held so that no other array takes the addresses by which this is found.
  std::vector<Array> constants;
};

/// Lets the executables that are alive share what they keep on a device.
using ResidentCache = std::unordered_map<std::string, std::weak_ptr<const Resident>>;

/// Whether all of a task's calls can load whole vectors.
codegen::Arguments alignment_of(const graph::Plan& plan, size_t task);

/// The kernels of an executable for a GPU, with its constants uploaded and prepared.
class DeviceCode {
 public:
  /// The executable has its plan and its choices. There is a kernel for each task.
  DeviceCode(const Executable& executable, std::vector<codegen::GpuKernel> kernels, driver::Device& device,
             ResidentCache& cache);

  [[nodiscard]] driver::Device& device() const { return *device_; }
  [[nodiscard]] const codegen::GpuKernel& kernel(size_t task) const { return kernels_[task]; }

  /// A call's arguments, then its prepared buffers. Those that a caller has for itself are left without a
  /// buffer.
  [[nodiscard]] const std::vector<codegen::DevicePlace>& places(size_t call) const { return places_[call]; }

 private:
  void place_constants(const Executable& executable, const graph::Call& call, ResidentCache& cache);

  driver::Device* device_;
  std::vector<codegen::GpuKernel> kernels_;
  std::vector<std::vector<codegen::DevicePlace>> places_;
  std::vector<std::shared_ptr<const Resident>> residents_;
};

}  // namespace lw::engine
