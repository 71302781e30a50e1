#pragma once

#include <memory>
#include <span>
#include <string>

#include "compiler/codegen/cpu/abi.h"
#include "compiler/lower/program.h"
#include "compiler/target/target.h"

namespace lw::codegen {

/// A program as machine code in this process. Copies share the code, which is freed with the last.
/// Kernels may be compiled, and run, on several threads at once.
class Kernel {
 public:
  Kernel(const lower::Program& program, const Target& target);
  /// From what `machine_code` made of a program.
  Kernel(lower::Signature signature, const std::string& object);

  [[nodiscard]] const lower::Signature& signature() const;
  /// The size of its instructions, those of `prepare` included.
  [[nodiscard]] int64_t code_bytes() const;

  // `buffers` holds the arguments, then the prepared buffers; a buffer that is written overlaps no other.
  // `workspace` has `signature().workspace_bytes(threads)` bytes. A null `pool` means one thread.
  // Only a network can run a kernel that has open sizes.
  // Both throw Error if an index that comes from data is out of range.

  /// Fills the prepared buffers. Only they and the constants need be valid.
  void prepare(std::span<void* const> buffers, void* workspace, lw_pool* pool) const;
  void run(std::span<void* const> buffers, void* workspace, lw_pool* pool) const;

  /// What `run` calls, for generated code to call too.
  [[nodiscard]] EntryPoint* entry_point() const;

  /// If LOOPWRIGHT_PERF_MAP is set, adds a line to the file in which `perf` looks for the names of generated
  /// code.
  void name_for_perf(std::string_view name) const;

 private:
  struct Code;
  std::shared_ptr<const Code> code_;
};

std::string describe(const Fault& fault);

std::string assembly_text(const lower::Program& program, const Target& target);

}  // namespace lw::codegen
