#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "loopwright/autotune/cost.h"

namespace loopwright::autotune {

enum class Language : std::uint8_t { OpenCL, Cuda };

struct KernelArgument {
  /// A scalar is passed by value. A buffer is uploaded afresh for each launch. Local is OpenCL's `__local`
  /// memory or CUDA's dynamic shared memory, of which only the size counts. A symbol is a `__constant__` or
  /// `__device__` variable of CUDA, set for each launch. CUDA's kernel has no parameter for those last two.
  enum class Kind : std::uint8_t { Scalar, Buffer, Local, Symbol };

  Kind kind = Kind::Buffer;
  std::vector<std::byte> bytes;
  /// Only a symbol has one.
  std::string name;
};

/// Compares a buffer with its gold data after the first launch.
struct ResultCheck {
  std::size_t argument = 0;
  /// Returns how the contents are wrong, or an empty string if they are right.
  std::function<std::string(std::span<const std::byte>)> difference;
};

/// An OpenCL or CUDA kernel. Each parameter becomes a macro of its source.
struct DeviceKernel {
  using Extent = std::array<std::int64_t, 3>;
  using Size = std::function<Extent(const Configuration&)>;

  Language language = Language::OpenCL;
  std::string source;
  std::string name;
  std::vector<std::string> flags;
  /// CUDA has no platforms.
  int platform = 0;
  int device = 0;

  std::vector<KernelArgument> arguments;
  /// OpenCL's global and local size, or CUDA's grid and block. OpenCL picks a local size if there is none.
  Size outer;
  Size inner;
  std::vector<ResultCheck> checks;

  int warmups = 0;
  int runs = 1;
  /// For compiling and all launches of one configuration.
  Seconds timeout = std::chrono::minutes(1);
  InterruptCheck check_interrupt;
  /// Also defines what Kernel Tuner does, as the kernels of T1 problems expect. It needs `inner`.
  bool kernel_tuner_macros = false;
};

/// The cost is the mean time of a launch on the device, in nanoseconds. Kernels run in a process of their
/// own, so one that crashes or hangs only fails. Throws Error, naming what is missing, if there is no such
/// device. Until some configuration has run, a call throws Error if the name, the flags or the arguments
/// do not fit the kernel. It always does if the source redefines a parameter.
LOOPWRIGHT_API CostFunction kernel_cost(DeviceKernel kernel);

struct DeviceInfo {
  std::string name;
  std::int64_t local_memory_bytes = 0;
  std::int64_t max_group_size = 0;
  DeviceKernel::Extent max_group_extent{};
};

LOOPWRIGHT_API DeviceInfo device_info(Language language, int platform, int device);

}  // namespace loopwright::autotune
