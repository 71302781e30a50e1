#pragma once

#include <llvm/IR/IRBuilder.h>

namespace lw::codegen {

/// `a * b + c`, rounded once where the target has an instruction for it.
llvm::Value* emit_multiply_add(llvm::IRBuilder<>& ir, llvm::Value* a, llvm::Value* b, llvm::Value* c);

// Inline approximations for f32 scalars and vectors. NaN gives NaN, and infinities give the exact limits.

/// Relative error below 2e-7. Results below the least normal number, 1.2e-38, are 0.
llvm::Value* emit_exp(llvm::IRBuilder<>& ir, llvm::Value* x);
/// Relative error below 5e-7.
llvm::Value* emit_tanh(llvm::IRBuilder<>& ir, llvm::Value* x);
/// Relative error below 5e-7.
llvm::Value* emit_erf(llvm::IRBuilder<>& ir, llvm::Value* x);
/// `1 + tanh(x)` and `1 + erf(x)`, which keep their leading digits where the sum would cancel, as in GELU.
llvm::Value* emit_one_plus_tanh(llvm::IRBuilder<>& ir, llvm::Value* x);
llvm::Value* emit_one_plus_erf(llvm::IRBuilder<>& ir, llvm::Value* x);

}  // namespace lw::codegen
