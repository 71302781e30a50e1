#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/ir/expr.h"

namespace lw::codegen {

// Arithmetic by the rules in compiler/ir/expr.h. Operands are all scalars, or all vectors of one length.

/// The type of a value in a register, where a bool is one bit.
llvm::Type* register_type(llvm::IRBuilder<>& ir, DType type);

llvm::Value* emit_constant(llvm::IRBuilder<>& ir, Scalar value);
llvm::Value* emit_cast(llvm::IRBuilder<>& ir, llvm::Value* value, DType from, DType to);
/// For a unary or binary operation on operands of `type`. A unary operation ignores `b`.
llvm::Value* emit_operation(llvm::IRBuilder<>& ir, Op op, DType type, llvm::Value* a, llvm::Value* b);
llvm::Value* emit_fma(llvm::IRBuilder<>& ir, DType type, llvm::Value* a, llvm::Value* b, llvm::Value* c);

}  // namespace lw::codegen
