#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "support/base/error.h"

// One interface to OpenCL and CUDA, whose libraries are loaded on first use. Every call but `fill` waits for
// the device. A device must outlive all that it made. Several threads may use it at once, but not one thing
// that it made. A kernel can crash or hang its process, so one that is not trusted belongs in a worker.

namespace lw::driver {

/// A program's flags, or a kernel's name or arguments, do not fit it.
class Mismatch : public Error {
 public:
  using Error::Error;
};

/// A kernel went wrong while it ran. The device may be of no more use to this process.
class Fault : public Error {
 public:
  using Error::Error;
};

enum class Api : std::uint8_t { OpenCL, Cuda };

struct DeviceId {
  Api api = Api::OpenCL;
  /// CUDA has no platforms.
  int platform = 0;
  int device = 0;
};

using Extent = std::array<std::int64_t, 3>;

struct DeviceInfo {
  std::string name;
  std::int64_t local_memory_bytes = 0;
  std::int64_t max_group_size = 0;
  Extent max_group_extent{};
  /// What a group can have if it asks for it as LocalMemory.
  std::int64_t max_local_memory_bytes = 0;
  std::int64_t compute_units = 0;
  std::int64_t cache_bytes = 0;
};

class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual void upload(std::span<const std::byte> bytes, std::size_t offset = 0) = 0;
  virtual void download(std::span<std::byte> bytes, std::size_t offset = 0) = 0;
  /// Sets every byte, ahead of whatever is asked of the device next.
  virtual void fill(std::byte value) = 0;
};

using Scalar = std::span<const std::byte>;
/// OpenCL's `__local` argument, or CUDA's dynamic shared memory, for which the kernel has no parameter.
struct LocalMemory {
  std::size_t bytes = 0;
};
using Argument = std::variant<Scalar, const Buffer*, LocalMemory>;

struct Grid {
  /// Work-items, or threads, in all.
  Extent items{};
  /// A work-group, or block. Only OpenCL can choose one itself.
  std::optional<Extent> group;
};

struct Source {
  std::string text;
  std::vector<std::string> flags;
  /// What will be asked for by name. CUDA's names are C++, such as `blas::gemm<float>`.
  std::vector<std::string> kernels;
  std::vector<std::string> variables;
};

class Program {
 public:
  virtual ~Program() = default;
  /// The compiler's warnings.
  [[nodiscard]] virtual std::string log() const = 0;
  /// Sets a `__constant__` or `__device__` variable, which only CUDA has.
  virtual void set_variable(const std::string& name, std::span<const std::byte> bytes) = 0;
  /// Returns the time between the device's own events. Throws Mismatch, Fault, or Error if the device
  /// refuses.
  virtual std::chrono::nanoseconds launch(const std::string& kernel, const Grid& grid,
                                          std::span<const Argument> arguments) = 0;
};

struct Launch {
  const Program* program;
  std::string kernel;
  Grid grid;
  std::vector<Argument> arguments;
};

/// Launches that run one after the other, as often as wanted: a graph in CUDA. Both calls throw Fault.
class Sequence {
 public:
  virtual ~Sequence() = default;
  /// Runs it so many times in a row, and returns the time between the device's events around them all.
  virtual std::chrono::nanoseconds run(int times) = 0;
  /// Runs it once, with events around each launch, which slow it down.
  virtual std::vector<std::chrono::nanoseconds> time_each() = 0;
};

class Device {
 public:
  virtual ~Device() = default;
  /// Throws Mismatch, or Error with the compiler's log.
  virtual std::unique_ptr<Program> compile(const Source& source) = 0;
  virtual std::unique_ptr<Buffer> allocate(std::size_t bytes) = 0;
  /// Copies the scalars. The programs and buffers must outlive the result.
  virtual std::unique_ptr<Sequence> record(std::span<const Launch> launches) = 0;
};

/// Both throw Error, saying which of library, driver, platform and device is missing. Only `open` needs a
/// compiler.
DeviceInfo describe(const DeviceId& id);
std::unique_ptr<Device> open(const DeviceId& id);

}  // namespace lw::driver
