#pragma once

#include <memory>
#include <optional>
#include <span>

#include "compiler/codegen/cpu/call_site.h"
#include "compiler/codegen/cpu/kernel.h"

namespace lw::codegen {

/// One function in this process that makes a list of calls. Copies share it, and keep its kernels alive.
class Network {
 public:
  struct Failure {
    size_t call;
    Fault fault;
  };

  /// Must be replaced before it is run.
  Network() = default;
  Network(std::span<const CallSite> calls, std::span<const Kernel> kernels, const Target& target);

  /// `workspace` is large enough for any one kernel. No call is made after one that fails.
  [[nodiscard]] std::optional<Failure> run(std::span<void* const> regions, void* workspace, lw_pool* pool,
                                           std::span<const int64_t> open_sizes = {}) const;

 private:
  struct Code;
  std::shared_ptr<const Code> code_;
};

}  // namespace lw::codegen
