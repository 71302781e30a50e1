#pragma once

#include <llvm/IR/IRBuilder.h>

#include <unordered_map>

#include "compiler/lower/program.h"

namespace lw::codegen {

/// What the statements of one function can name.
struct Scope {
  struct Memory {
    llvm::Value* address;
    /// Tells LLVM that no other buffer overlaps this one.
    llvm::MDNode* alias_tag;
    DType type;
  };

  std::unordered_map<Symbol, Memory> buffers;
  /// Loop variables, outermost first.
  std::vector<std::pair<Symbol, llvm::Value*>> variables;
  /// Points to a RunState.
  llvm::Value* state = nullptr;
};

/// Emits the expressions of one statement. What does not depend on the lane stays scalar.
class ExprEmitter {
 public:
  ExprEmitter(llvm::IRBuilder<>& ir, const Scope& scope, int lanes = 1)
      : ir_(ir), scope_(scope), lanes_(lanes) {}

  llvm::Value* value(const Expr& expr);
  /// The address of an element; a vector of addresses if the offset depends on the lane.
  llvm::Value* address(Symbol buffer, const Expr& offset);
  void store(const lower::Store& store);

 private:
  llvm::Value* compute(const Expr& expr);
  llvm::Value* cast(const Expr& expr);
  llvm::Value* sum(const Expr& expr);
  llvm::Value* load(const Expr& expr);
  llvm::Value* load_each_lane(Symbol buffer, const Expr& offset);
  llvm::Value* shuffled_load(Symbol buffer, const Expr& first, const std::vector<int>& places);
  llvm::Value* select(const Expr& expr);
  llvm::Value* branching_select(const Expr& expr, llvm::Value* condition);
  llvm::Value* checked_index(const Expr& expr);
  llvm::Value* open_size(const Expr& expr);

  llvm::Value* widened(llvm::Value* scalar_or_vector);
  [[nodiscard]] std::optional<int64_t> lane_stride(const Expr& offset) const;
  llvm::Value* first_address(Symbol buffer, const Expr& offset, int64_t stride);

  llvm::IRBuilder<>& ir_;
  const Scope& scope_;
  int lanes_;
  /// The lanes that take the side of a select being emitted; null if all do.
  llvm::Value* mask_ = nullptr;
  std::unordered_map<Expr, llvm::Value*> emitted_;
};

/// The type of an element in memory, where a bool or a 4-bit integer is a byte.
llvm::Type* memory_type(llvm::IRBuilder<>& ir, DType type);

}  // namespace lw::codegen
