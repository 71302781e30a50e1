#include "compiler/codegen/cpu/operand_vectors.h"

#include <llvm/Analysis/VectorUtils.h>

namespace lw::codegen {
namespace {

/// Puts each run of `run` lanes at the start of `pitch` lanes, in a vector of `width`.
llvm::Value* spread_over_zeros(llvm::IRBuilder<>& ir, const Scope& scope, const Expr& expr, int64_t runs,
                               int64_t run, int64_t pitch, int64_t width) {
  const auto lanes = static_cast<int>(runs * run);
  llvm::Value* value = ExprEmitter(ir, scope, lanes).value(expr);
  if (!value->getType()->isVectorTy()) value = ir.CreateVectorSplat(lanes, value);
  if (lanes == width) return value;
  std::vector<int> picks(width, lanes);
  for (int lane = 0; lane < lanes; ++lane) picks[(lane / run * pitch) + (lane % run)] = lane;
  return ir.CreateShuffleVector(value, llvm::Constant::getNullValue(value->getType()), picks);
}

}  // namespace

llvm::Value* padded_vector(llvm::IRBuilder<>& ir, const Scope& scope, const Expr& expr, int64_t lanes,
                           int64_t width) {
  return spread_over_zeros(ir, scope, expr, 1, lanes, width, width);
}

llvm::Value* padded_panel(llvm::IRBuilder<>& ir, const Scope& scope, const lower::Multiply& multiply,
                          int64_t block, int64_t group) {
  const int64_t interleave = multiply.instruction->interleave();
  return spread_over_zeros(ir, scope, multiply.panels[(block * multiply.groups()) + group],
                           multiply.columns_in(block), multiply.steps_in(group), interleave,
                           multiply.instruction->columns * interleave);
}

Expr sums_in(const lower::Multiply& multiply, int64_t row, int64_t block) {
  const Expr first = multiply.offsets[row] + (block * multiply.instruction->columns);
  return Expr::load(multiply.sums, multiply.instruction->sum_type,
                    {multiply.columns_in(block) == 1 ? first : first + Expr::var(lower::lane())});
}

void store_sums(llvm::IRBuilder<>& ir, const Scope& scope, const lower::Multiply& multiply, int64_t row,
                int64_t block, llvm::Value* vector, int64_t first_lane) {
  const Instruction& instruction = *multiply.instruction;
  llvm::Value* place =
      ExprEmitter(ir, scope).address(multiply.sums, multiply.offsets[row] + (block * instruction.columns));
  llvm::Value* sums =
      ir.CreateShuffleVector(vector, llvm::createSequentialMask(first_lane, multiply.columns_in(block), 0));
  ir.CreateAlignedStore(sums, place, llvm::Align(size_of(instruction.sum_type)))
      ->setMetadata(llvm::LLVMContext::MD_tbaa, scope.buffers.at(multiply.sums).alias_tag);
}

}  // namespace lw::codegen
