#pragma once

#include <memory>

#include "compiler/codegen/gpu/source.h"
#include "compiler/target/target.h"
#include "support/driver/device.h"

namespace lw::codegen {

/// Throws Error in a child of a process that has used a device, where the driver would hang.
void require_unforked();

/// The target's device, which stays open for the rest of the process.
driver::Device& device_of(const Target& target);

Dialect dialect_of(const Target& target);

/// A program as code on a device. Copies share the code. Kernels may be compiled on several threads at once.
class GpuKernel {
 public:
  GpuKernel(const lower::Program& program, const Target& target, Arguments arguments = Arguments::Aligned);

  [[nodiscard]] const lower::Signature& signature() const { return code_->signature; }

  /// Whether a run uses an argument. A constant that is only prepared need not stay on the device.
  [[nodiscard]] bool runs_on(size_t argument) const;

 private:
  friend class DeviceCalls;
  struct Code {
    lower::Signature signature;
    std::vector<lower::Buffer> buffers;
    GpuSource source;
    bool has_dynamic_shared_memory;
    std::unique_ptr<driver::Program> program;
  };
  std::shared_ptr<const Code> code_;
};

}  // namespace lw::codegen
