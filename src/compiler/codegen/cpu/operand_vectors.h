#pragma once

#include "compiler/codegen/cpu/emit_expr.h"

// The vectors that both kinds of matrix instructions are fed from. An edge of a tile is filled up with zeros.

namespace lw::codegen {

/// An expression over `lanes` lanes, followed by zeros up to `width`.
llvm::Value* padded_vector(llvm::IRBuilder<>& ir, const Scope& scope, const Expr& expr, int64_t lanes,
                           int64_t width);

/// One of the statement's panels, with room for all the instruction's columns and interleaved steps.
llvm::Value* padded_panel(llvm::IRBuilder<>& ir, const Scope& scope, const lower::Multiply& multiply,
                          int64_t block, int64_t group);

/// The load of one row's sums in one block of columns.
Expr sums_in(const lower::Multiply& multiply, int64_t row, int64_t block);

/// Stores them from the lanes of a vector that start at `first_lane`.
void store_sums(llvm::IRBuilder<>& ir, const Scope& scope, const lower::Multiply& multiply, int64_t row,
                int64_t block, llvm::Value* vector, int64_t first_lane);

}  // namespace lw::codegen
