#pragma once

#include <memory>

#include "compiler/codegen/cpu/emit_expr.h"

namespace lw::codegen {

/// The registers of a matrix instruction, which hold one tile of sums for as long as only that instruction
/// adds to it.
class MatrixUnit {
 public:
  MatrixUnit() = default;
  MatrixUnit(const MatrixUnit&) = delete;
  MatrixUnit& operator=(const MatrixUnit&) = delete;
  virtual ~MatrixUnit() = default;

  /// The statement has the same instruction and sums as the one that the unit was made for.
  virtual void multiply(const lower::Multiply& multiply) = 0;
  /// Ends a run of such statements in straight-line code.
  virtual void settle() {}
  /// Puts the sums back in their buffer.
  virtual void release() = 0;
};

// Each loads the statement's sums. The arguments outlive the result.

std::unique_ptr<MatrixUnit> hold_in_vectors(llvm::IRBuilder<>& ir, const Scope& scope,
                                            const lower::Multiply& multiply);
std::unique_ptr<MatrixUnit> hold_in_tiles(llvm::IRBuilder<>& ir, const Scope& scope,
                                          const lower::Multiply& multiply);

/// Must come before the use of tiles, in each function and after each call.
void configure_tiles(llvm::IRBuilder<>& ir);
/// Spares the kernel saving the tiles whenever it switches threads.
void release_tiles(llvm::IRBuilder<>& ir);

}  // namespace lw::codegen
