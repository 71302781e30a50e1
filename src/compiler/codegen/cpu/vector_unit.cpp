// Matrix instructions whose operands and sums are ordinary vectors, such as VNNI and Arm's sdot and smmla.

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "compiler/codegen/cpu/emit_operation.h"
#include "compiler/codegen/cpu/matrix_unit.h"
#include "compiler/codegen/cpu/operand_vectors.h"

namespace lw::codegen {
namespace {

using llvm::Value;

class VectorUnit final : public MatrixUnit {
 public:
  VectorUnit(llvm::IRBuilder<>& ir, const Scope& scope, const lower::Multiply& tile)
      : ir_(ir),
        scope_(scope),
        tile_(tile),
        instruction_(*tile.instruction),
        sums_type_(llvm::FixedVectorType::get(register_type(ir, instruction_.sum_type),
                                              instruction_.rows * instruction_.columns)) {
    llvm::BasicBlock& start = ir.GetInsertBlock()->getParent()->getEntryBlock();
    for (int64_t row = 0; row < std::ssize(tile.rows); row += instruction_.rows) {
      for (int64_t block = 0; block < tile.blocks(); ++block) {
        const auto own_sums = [&](int64_t each) {
          return padded_vector(ir_, scope_, sums_in(tile, each, block), tile.columns_in(block),
                               instruction_.columns);
        };
        // LLVM turns these variables into registers.
        sums_.push_back(llvm::IRBuilder<>(&start, start.begin()).CreateAlloca(sums_type_));
        ir.CreateStore(joined_rows(row, own_sums), sums_.back());
      }
    }
  }

  void multiply(const lower::Multiply& multiply) override {
    if (statements_in_pairs_ >= std::min(room_for_pairs_, multiply.fitting_pairs)) settle();
    room_for_pairs_ = std::min(room_for_pairs_, multiply.fitting_pairs);
    ++statements_in_pairs_;
    pairs_.resize(sums_.size());
    std::vector<Value*> panels(multiply.blocks());
    for (int64_t block = 0; block < multiply.blocks(); ++block)
      panels[block] = padded_panel(ir_, scope_, multiply, block, 0);
    size_t position = 0;
    for (int64_t row = 0; row < std::ssize(multiply.rows); row += instruction_.rows) {
      Value* rows =
          joined_rows(row, [&](int64_t each) { return repeated(multiply.rows[each], multiply.depth); });
      for (Value* panel : panels) accumulate(position++, rows, panel);
    }
  }

  void settle() override {
    for (size_t position = 0; position < pairs_.size(); ++position) widen_pairs(position);
    statements_in_pairs_ = 0;
    room_for_pairs_ = INT64_MAX;
  }

  void release() override {
    for (int64_t row = 0; row < std::ssize(tile_.rows); ++row) {
      for (int64_t block = 0; block < tile_.blocks(); ++block) {
        Value* sums = ir_.CreateLoad(sums_type_, sums_[(row / instruction_.rows * tile_.blocks()) + block]);
        store_sums(ir_, scope_, tile_, row, block, sums, row % instruction_.rows * instruction_.columns);
      }
    }
  }

 private:
  /// One instruction's rows, side by side.
  Value* joined_rows(int64_t first, const std::function<Value*(int64_t)>& vector_of) {
    std::vector<Value*> rows{vector_of(first)};
    for (int64_t row = first + 1; row < first + instruction_.rows; ++row)
      rows.push_back(row < std::ssize(tile_.rows) ? vector_of(row)
                                                  : llvm::Constant::getNullValue(rows[0]->getType()));
    return rows.size() == 1 ? rows[0] : llvm::concatenateVectors(ir_, rows);
  }

  /// A row's steps, as often as they fit into its part of a vector.
  Value* repeated(const Expr& row, int64_t steps) {
    // A zero point is taken off afterwards, so that the processor can repeat the steps as it loads them.
    if (is_integer(row.type()) && (row.op() == Op::Add || row.op() == Op::Sub)) {
      Value* left = repeated(row.arg(0), steps);
      return emit_operation(ir_, row.op(), row.type(), left, repeated(row.arg(1), steps));
    }
    Value* once = padded_vector(ir_, scope_, row, steps, instruction_.depth);
    if (instruction_.rows > 1) return once;
    Value* words = ir_.CreateVectorSplat(instruction_.columns, ir_.CreateBitCast(once, ir_.getInt32Ty()));
    return ir_.CreateBitCast(words, llvm::FixedVectorType::get(register_type(ir_, row.type()),
                                                               instruction_.columns * instruction_.depth));
  }

  llvm::Function* declare(std::string_view name, Value* operand) {
    const llvm::Intrinsic::ID id = llvm::Function::lookupIntrinsicID(name);
    std::vector<llvm::Type*> overloads;
    if (llvm::Intrinsic::isOverloaded(id)) overloads = {sums_type_, operand->getType()};
    return llvm::Intrinsic::getDeclaration(ir_.GetInsertBlock()->getModule(), id, overloads);
  }

  Value* call(llvm::Function* intrinsic, std::vector<Value*> operands) {
    for (size_t i = 0; i < operands.size(); ++i)
      operands[i] = ir_.CreateBitCast(operands[i], intrinsic->getArg(i)->getType());
    return ir_.CreateCall(intrinsic, operands);
  }

  void add(size_t position, Value* products) {
    ir_.CreateStore(ir_.CreateAdd(ir_.CreateLoad(sums_type_, sums_[position]), products), sums_[position]);
  }

  void accumulate(size_t position, Value* rows, Value* panel) {
    llvm::Function* intrinsic = declare(instruction_.intrinsic, panel);
    if (instruction_.is_transposed()) std::swap(rows, panel);
    if (intrinsic->arg_size() == 3) {
      ir_.CreateStore(call(intrinsic, {ir_.CreateLoad(sums_type_, sums_[position]), rows, panel}),
                      sums_[position]);
      return;
    }
    Value* products = call(intrinsic, {rows, panel});
    if (!instruction_.saturates_pairs) return add(position, products);
    Value*& pairs = pairs_[position];
    pairs = pairs == nullptr ? products : in_order(ir_.CreateAdd(pairs, products));
    if (statements_in_pairs_ == room_for_pairs_) widen_pairs(position);
  }

  /// The same value. LLVM would otherwise put off the additions, and run out of registers for their operands.
  Value* in_order(Value* sum) {
    auto* type = llvm::FunctionType::get(sum->getType(), {sum->getType()}, false);
    return ir_.CreateCall(llvm::InlineAsm::get(type, "", "=v,0", true), sum);
  }

  /// Multiplying by ones is the quickest way to add the pairs up in 32 bits.
  void widen_pairs(size_t position) {
    Value* pairs = std::exchange(pairs_[position], nullptr);
    if (pairs == nullptr) return;
    const auto adds_pairs = [&](const Instruction& each) {
      return each.name == "vpmaddwd" && each.isa == instruction_.isa;
    };
    add(position, call(declare(std::ranges::find_if(instruction_table(), adds_pairs)->intrinsic, pairs),
                       {pairs, llvm::ConstantInt::get(pairs->getType(), 1)}));
  }

  llvm::IRBuilder<>& ir_;
  const Scope& scope_;
  const lower::Multiply& tile_;
  const Instruction& instruction_;
  llvm::Type* sums_type_;
  /// For each instruction's worth of rows, and in it for each block of columns.
  std::vector<Value*> sums_;
  /// For each of those, the sums of pairs that are still in 16 bits; null if there are none.
  std::vector<Value*> pairs_;
  int64_t statements_in_pairs_ = 0;
  int64_t room_for_pairs_ = INT64_MAX;
};

}  // namespace

std::unique_ptr<MatrixUnit> hold_in_vectors(llvm::IRBuilder<>& ir, const Scope& scope,
                                            const lower::Multiply& multiply) {
  return std::make_unique<VectorUnit>(ir, scope, multiply);
}

}  // namespace lw::codegen
