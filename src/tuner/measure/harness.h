#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/codegen/any_kernel.h"
#include "compiler/ir/computation.h"

namespace lw::measure {

/// A kernel with the buffers that it has prepared from a harness's constants. It runs only while that harness
/// lives.
class LoadedKernel {
 public:
  explicit LoadedKernel(codegen::AnyKernel kernel) : kernel_(std::move(kernel)) {}
  LoadedKernel(const LoadedKernel&) = delete;
  LoadedKernel& operator=(const LoadedKernel&) = delete;
  virtual ~LoadedKernel() = default;

  [[nodiscard]] const codegen::AnyKernel& kernel() const { return kernel_; }

  /// Loads a kernel that prepares the same buffers, and lets it use these.
  [[nodiscard]] virtual std::unique_ptr<LoadedKernel> lend_to(const codegen::AnyKernel& other) const = 0;

  /// Runs once, on poisoned outputs and a poisoned workspace, and returns the seconds.
  virtual double run_afresh() = 0;

  /// The seconds of a run in the conditions of a network; for a short kernel, the mean of several.
  virtual double time() = 0;

 private:
  codegen::AnyKernel kernel_;
};

/// Runs and times the kernels of one task. They all use the same arguments, so that none is luckier than
/// another with its addresses.
class Harness {
 public:
  /// `arguments` are flat arrays in the order of `computation.arguments()`.
  Harness(const Computation& computation, std::vector<Array> arguments);
  Harness(const Harness&) = delete;
  Harness& operator=(const Harness&) = delete;
  virtual ~Harness() = default;

  [[nodiscard]] virtual std::unique_ptr<LoadedKernel> load(const codegen::AnyKernel& kernel) = 0;

  /// With the outputs of the last `run_afresh`.
  [[nodiscard]] std::span<const Array> arguments() const { return arguments_; }
  [[nodiscard]] Role role_of(size_t argument) const { return roles_[argument]; }
  [[nodiscard]] virtual size_t bytes() const;

 private:
  std::vector<Role> roles_;
  std::vector<Array> arguments_;
};

/// `pool` outlives the harness.
std::unique_ptr<Harness> make_host_harness(const Computation& computation, std::vector<Array> arguments,
                                           lw_pool* pool, bool cold_weights, bool produced_inputs = false);

/// `abandon` is told why a kernel has faulted, and must end the process, to which the device may be lost.
std::unique_ptr<Harness> make_device_harness(const Computation& computation, std::vector<Array> arguments,
                                             const Target& target, bool cold_weights,
                                             std::function<void(const std::string&)> abandon);

}  // namespace lw::measure
