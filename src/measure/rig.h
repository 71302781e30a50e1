#pragma once

#include <memory>
#include <span>
#include <vector>

#include "codegen/cpu/kernel.h"
#include "ir/computation.h"

namespace lw {

/// A kernel with the buffers that it has prepared from a rig's constants.
struct LoadedKernel {
  Kernel kernel;
  std::vector<Array> prepared;
};

/// Runs and times the kernels of one task. They all use the same arguments and the same workspace, so that
/// none is luckier than another with its addresses.
class Rig {
 public:
  /// `arguments` are flat arrays in the order of `computation.arguments()`. `pool` outlives the rig.
  Rig(const Computation& computation, std::vector<Array> arguments, lw_pool* pool, bool cold_weights);

  [[nodiscard]] LoadedKernel load(const Kernel& kernel);
  /// Runs once, on poisoned outputs and a poisoned workspace, and returns the seconds.
  double run_afresh(const LoadedKernel& loaded);
  /// The seconds of a run in the conditions of a network; for a short kernel, the mean of several.
  double time(const LoadedKernel& loaded);

  [[nodiscard]] std::span<const Array> arguments() const { return arguments_; }
  [[nodiscard]] size_t bytes() const;

 private:
  [[nodiscard]] std::vector<void*> buffers_of(const LoadedKernel& loaded) const;
  /// Returns the bytes that the kernel uses.
  size_t reserve_workspace(const Kernel& kernel);
  double sample(const LoadedKernel& loaded);
  double timed_run(const Kernel& kernel, std::span<void* const> buffers);

  std::vector<Role> roles_;
  std::vector<Array> arguments_;
  lw_pool* pool_;
  bool cold_weights_;
  Array workspace_;
};

}  // namespace lw
