#include "compiler/codegen/cpu/emit_expr.h"

#include <llvm/IR/MDBuilder.h>

#include <algorithm>
#include <bit>

#include "compiler/codegen/cpu/abi.h"
#include "compiler/codegen/cpu/emit_math.h"
#include "compiler/codegen/cpu/emit_operation.h"
#include "compiler/ir/lanes.h"
#include "compiler/ir/linear.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/lower/multiply_add.h"
#include "support/base/error.h"

namespace lw::codegen {
namespace {

using llvm::Value;

bool is_vector(const Value* value) { return value->getType()->isVectorTy(); }

/// Whether evaluating an expression that is not wanted could do harm.
bool must_not_speculate(const Expr& root) {
  return contains(root, Op::GuardedLoad) || contains(root, Op::CheckIndex);
}

Value* tagged(llvm::Instruction* access, const Scope::Memory& memory) {
  access->setMetadata(llvm::LLVMContext::MD_tbaa, memory.alias_tag);
  return access;
}

/// The `erf` or `tanh` that an f32 sum adds to 1.
std::optional<Expr> sigmoid_above_one(const Expr& sum) {
  if (sum.op() != Op::Add || sum.type() != DType::F32) return std::nullopt;
  const auto is_one = [](const Expr& term) { return term.op() == Op::Const && term.value().real() == 1; };
  for (const size_t side : {0, 1}) {
    const Expr& term = sum.arg(side);
    if ((term.op() == Op::Erf || term.op() == Op::Tanh) && is_one(sum.arg(1 - side))) return term;
  }
  return std::nullopt;
}

/// Only vectors of 512 bits come with an instruction that beats a load for each lane on every processor.
bool has_quick_gather(int lanes, DType type) { return size_of(type) >= 4 && lanes * size_of(type) >= 64; }

/// Whether a float that is cast to an index is known to fit i32. The cast then needs no saturation, and can
/// go by way of i32, which vectors convert to far more quickly than to i64.
bool is_small_index_from_float(const Expr& cast) {
  const DType from = cast.arg(0).type();
  if ((cast.type() != DType::I64 && cast.type() != DType::I32) || !is_float(from) || is_half(from))
    return false;
  const auto [lo, hi] = Ranges().of(Expr::cast(DType::I64, cast.arg(0)));
  return std::in_range<std::int32_t>(lo) && std::in_range<std::int32_t>(hi);
}

}  // namespace

llvm::Type* memory_type(llvm::IRBuilder<>& ir, DType type) {
  return register_type(ir, size_of(type) == 1 ? DType::U8 : type);
}

Value* ExprEmitter::value(const Expr& expr) {
  if (expr.op() == Op::Const) return emit_constant(ir_, expr.value());
  if (const auto found = emitted_.find(expr); found != emitted_.end()) return found->second;
  Value* result = compute(expr);
  emitted_.emplace(expr, result);
  return result;
}

Value* ExprEmitter::compute(const Expr& expr) {
  switch (expr.op()) {
    case Op::Var: {
      if (expr.name() == lower::lane())
        return ir_.CreateStepVector(llvm::FixedVectorType::get(ir_.getInt64Ty(), lanes_));
      const auto found = std::ranges::find(scope_.variables, expr.name(), &std::pair<Symbol, Value*>::first);
      invariant(found != scope_.variables.end(), "a variable is used outside its loop");
      return found->second;
    }
    case Op::Load:
    case Op::GuardedLoad: return load(expr);
    case Op::CheckIndex: return checked_index(expr);
    case Op::Size: return open_size(expr);
    case Op::Cast: return cast(expr);
    case Op::Select: return select(expr);
    default: break;
  }
  if (expr.type() == DType::I64 && (expr.op() == Op::Add || expr.op() == Op::Sub)) return sum(expr);
  if (const std::optional<Expr> term = sigmoid_above_one(expr))
    return (term->op() == Op::Erf ? emit_one_plus_erf : emit_one_plus_tanh)(ir_, value(term->arg(0)));
  Value* a = value(expr.args().front());
  Value* b = value(expr.args().back());
  if (expr.op() == Op::Fma) {
    Value* factor = value(expr.arg(1));
    if (!is_vector(a) && !is_vector(factor) && !is_vector(b)) return emit_fma(ir_, expr.type(), a, factor, b);
    return emit_fma(ir_, expr.type(), widened(a), widened(factor), widened(b));
  }
  if (is_vector(a) || is_vector(b))
    return emit_operation(ir_, expr.op(), expr.arg(0).type(), widened(a), widened(b));
  return emit_operation(ir_, expr.op(), expr.arg(0).type(), a, b);
}

Value* ExprEmitter::cast(const Expr& expr) {
  Value* from = value(expr.arg(0));
  if (!is_small_index_from_float(expr)) return emit_cast(ir_, from, expr.arg(0).type(), expr.type());
  Value* number =
      ir_.CreateSelect(ir_.CreateFCmpORD(from, from), from, llvm::Constant::getNullValue(from->getType()));
  return emit_cast(ir_, ir_.CreateFPToSI(number, from->getType()->getWithNewType(ir_.getInt32Ty())),
                   DType::I32, expr.type());
}

/// Adds the terms of outer loops first, so that each partial sum can move out to the loop that it belongs to.
Value* ExprEmitter::sum(const Expr& expr) {
  Linear linear = Linear::of(expr);
  std::vector<std::pair<size_t, Linear::Term>> terms;
  for (Linear::Term& term : linear.terms) {
    size_t depth = 0;
    visit(term.atom, [&](const Expr& part) {
      if (part.op() != Op::Var) return;
      const auto found = std::ranges::find(scope_.variables, part.name(), &std::pair<Symbol, Value*>::first);
      depth = std::max<size_t>(depth, found - scope_.variables.begin());
    });
    terms.emplace_back(depth, std::move(term));
  }
  std::ranges::stable_sort(terms, {}, &std::pair<size_t, Linear::Term>::first);
  terms.emplace_back(0, Linear::Term{1, linear.constant});

  Value* total = nullptr;
  for (const auto& [depth, term] : terms) {
    if (term.scale == 0 && total != nullptr) continue;
    Value* next = value(term.atom);
    if (term.scale != 1)
      next = ir_.CreateMul(next, llvm::ConstantInt::getSigned(next->getType(), term.scale));
    if (total != nullptr && is_vector(total) != is_vector(next)) {
      total = ir_.CreateAdd(widened(total), widened(next));
    } else {
      total = total == nullptr ? next : ir_.CreateAdd(total, next);
    }
  }
  return total;
}

Value* ExprEmitter::widened(Value* scalar_or_vector) {
  if (lanes_ == 1 || is_vector(scalar_or_vector)) return scalar_or_vector;
  return ir_.CreateVectorSplat(lanes_, scalar_or_vector);
}

std::optional<int64_t> ExprEmitter::lane_stride(const Expr& offset) const {
  if (lanes_ == 1) return 0;
  // Under a mask, a guarded load or a check makes a vector even of what is the same in every lane.
  if (mask_ != nullptr && must_not_speculate(offset)) return std::nullopt;
  return Linear::of(offset).slope(lower::lane());
}

Value* ExprEmitter::address(Symbol buffer, const Expr& offset) {
  const Scope::Memory& memory = scope_.buffers.at(buffer);
  llvm::Type* element = memory_type(ir_, memory.type);
  // With the constant apart, the accesses of an unrolled tile share one base.
  Linear varying = Linear::of(offset);
  const int64_t constant = std::exchange(varying.constant, 0);
  Value* base =
      varying.terms.empty() ? memory.address : ir_.CreateGEP(element, memory.address, value(varying.expr()));
  return constant == 0 ? base : ir_.CreateGEP(element, base, ir_.getInt64(constant));
}

Value* ExprEmitter::first_address(Symbol buffer, const Expr& offset, int64_t stride) {
  return address(buffer, stride == 0 ? offset : offset - Expr::var(lower::lane()) * stride);
}

Value* ExprEmitter::load(const Expr& expr) {
  const Symbol buffer = expr.name();
  const Expr& offset = expr.arg(0);
  const Scope::Memory& memory = scope_.buffers.at(buffer);
  llvm::Type* element = memory_type(ir_, memory.type);
  auto* vector = llvm::FixedVectorType::get(element, lanes_);
  // Weights that are mapped from a file may start at any byte, and a caller may pass those as inputs.
  const llvm::Align alignment(1);
  const std::optional<int64_t> stride = lane_stride(offset);
  Value* mask = expr.op() == Op::GuardedLoad ? mask_ : nullptr;
  Value* zeros = llvm::Constant::getNullValue(vector);

  Value* result = nullptr;
  if (mask != nullptr && stride == 1) {
    result = tagged(ir_.CreateMaskedLoad(vector, first_address(buffer, offset, 1), alignment, mask, zeros),
                    memory);
  } else if (mask == nullptr && (stride == 0 || stride == 1)) {
    llvm::Type* type = stride == 0 ? element : vector;
    result = tagged(ir_.CreateAlignedLoad(type, first_address(buffer, offset, stride.value_or(0)), alignment),
                    memory);
  } else if (const auto pattern = mask == nullptr && (mask_ == nullptr || stride)
                                      ? lane_pattern(offset, lower::lane(), lanes_)
                                      : std::nullopt) {
    result = shuffled_load(buffer, pattern->first, pattern->places);
  } else if (mask == nullptr && (stride || (mask_ == nullptr && !has_quick_gather(lanes_, memory.type)))) {
    result = load_each_lane(buffer, offset);
  } else {
    result = tagged(ir_.CreateMaskedGather(vector, widened(address(buffer, offset)), alignment, mask, zeros),
                    memory);
  }
  if (memory.type == DType::Bool) return ir_.CreateIsNotNull(result);
  return ir_.CreateTrunc(result, result->getType()->getWithNewType(register_type(ir_, memory.type)));
}

/// Only the part of the offset that differs between lanes is taken apart, so neighbouring reads share that
/// work.
Value* ExprEmitter::load_each_lane(Symbol buffer, const Expr& offset) {
  const Scope::Memory& memory = scope_.buffers.at(buffer);
  llvm::Type* element = memory_type(ir_, memory.type);
  Linear uniform = Linear::of(offset);
  const Expr distance = uniform.take_terms_with(lower::lane()).expr();
  const bool is_from_data = !loads_in(distance).empty() || contains(distance, Op::CheckIndex);
  Value* first = address(buffer, uniform.expr());
  Value* result = llvm::PoisonValue::get(llvm::FixedVectorType::get(element, lanes_));
  for (int i = 0; i < lanes_; ++i) {
    Value* own = is_from_data ? ir_.CreateExtractElement(widened(value(distance)), i)
                              : value(simplify(substitute(distance, {{lower::lane(), i}})));
    llvm::LoadInst* loaded =
        ir_.CreateAlignedLoad(element, ir_.CreateGEP(element, first, own), llvm::Align(1));
    result = ir_.CreateInsertElement(result, tagged(loaded, memory), i);
  }
  return result;
}

/// A few whole vectors and shuffles, where a gather would take an instruction or more for each lane.
Value* ExprEmitter::shuffled_load(Symbol buffer, const Expr& first, const std::vector<int>& places) {
  const Scope::Memory& memory = scope_.buffers.at(buffer);
  llvm::Type* element = memory_type(ir_, memory.type);
  Value* start = address(buffer, first);
  const auto load_at = [&](llvm::Type* type, int place) {
    Value* from = ir_.CreateConstGEP1_64(element, start, place);
    return tagged(ir_.CreateAlignedLoad(type, from, llvm::Align(1)), memory);
  };
  const int span = std::ranges::max(places) + 1;
  const auto is_at_an_end = [&](int place) { return place == 0 || place == span - 1; };
  // Two broadcasts and a blend keep off the ports that shuffle.
  const bool broadcasts = span > 2 && std::ranges::all_of(places, is_at_an_end);
  const auto width = broadcasts ? 1 : static_cast<int>(std::bit_floor<unsigned>(std::min(span, lanes_)));

  Value* result = nullptr;
  for (int covered = 0; covered < span; covered += width) {
    // The buffer may end where the span does, so the last piece overlaps the one before it.
    const int from = std::min(covered, span - width);
    std::vector<int> picks(lanes_, llvm::PoisonMaskElem);
    std::vector<int> blend(lanes_);
    for (int i = 0; i < lanes_; ++i) {
      const bool is_in_piece = places[i] >= covered && places[i] < covered + width;
      if (is_in_piece) picks[i] = places[i] - from;
      blend[i] = is_in_piece ? lanes_ + i : i;
    }
    if (std::ranges::count(picks, llvm::PoisonMaskElem) == lanes_) continue;
    Value* piece = width == 1 ? widened(load_at(element, from))
                              : ir_.CreateShuffleVector(
                                    load_at(llvm::FixedVectorType::get(element, width), from), picks);
    result = result == nullptr ? piece : ir_.CreateShuffleVector(result, piece, blend);
  }
  return result;
}

void ExprEmitter::store(const lower::Store& store) {
  struct Pending {
    Value* value;
    Value* address;
    bool is_contiguous;
  };
  const auto multiply_add = [&](const Expr& sum) {
    Value* a = widened(value(sum.arg(1).arg(0)));
    Value* b = widened(value(sum.arg(1).arg(1)));
    return emit_multiply_add(ir_, a, b, widened(value(sum.arg(0))));
  };
  std::vector<Pending> pending;
  for (const auto& [buffer, offset, expr] : store.items) {
    Value* stored = lower::is_multiply_add(store) ? multiply_add(expr) : widened(value(expr));
    stored = ir_.CreateZExt(stored, stored->getType()->getWithNewType(memory_type(ir_, expr.type())));
    const bool contiguous = lanes_ == 1 || lane_stride(offset) == 1;
    pending.push_back(
        {stored,
         contiguous ? first_address(buffer, offset, lanes_ == 1 ? 0 : 1) : widened(address(buffer, offset)),
         contiguous});
  }
  for (size_t i = 0; i < pending.size(); ++i) {
    const Scope::Memory& memory = scope_.buffers.at(store.items[i].buffer);
    const llvm::Align alignment(size_of(memory.type));
    const auto [stored, place, contiguous] = pending[i];
    if (contiguous) {
      tagged(ir_.CreateAlignedStore(stored, place, alignment), memory);
    } else {
      tagged(ir_.CreateMaskedScatter(stored, place, alignment), memory);
    }
  }
}

Value* ExprEmitter::select(const Expr& expr) {
  Value* condition = value(expr.arg(0));
  const bool lazy = must_not_speculate(expr.arg(1)) || must_not_speculate(expr.arg(2));
  if (lazy && !is_vector(condition)) return branching_select(expr, condition);
  const auto side = [&](bool taken) {
    if (!lazy) return value(expr.arg(taken ? 1 : 2));
    ExprEmitter masked = *this;
    masked.mask_ = taken ? condition : ir_.CreateNot(condition);
    if (mask_ != nullptr) masked.mask_ = ir_.CreateAnd(mask_, masked.mask_);
    return masked.value(expr.arg(taken ? 1 : 2));
  };
  Value* then = side(true);
  Value* otherwise = side(false);
  if (!is_vector(condition) && !is_vector(then) && !is_vector(otherwise))
    return ir_.CreateSelect(condition, then, otherwise);
  return ir_.CreateSelect(condition, widened(then), widened(otherwise));
}

Value* ExprEmitter::branching_select(const Expr& expr, Value* condition) {
  llvm::Function* function = ir_.GetInsertBlock()->getParent();
  auto* then = llvm::BasicBlock::Create(ir_.getContext(), "", function);
  auto* otherwise = llvm::BasicBlock::Create(ir_.getContext(), "", function);
  auto* after = llvm::BasicBlock::Create(ir_.getContext(), "", function);
  // Under a mask the condition may come from memory that was never written, and LLVM may not branch on that.
  ir_.CreateCondBr(mask_ == nullptr ? condition : ir_.CreateFreeze(condition), then, otherwise);

  const bool varies = lanes_ > 1 && (mask_ != nullptr || mentions(expr, lower::lane()));
  llvm::Type* type = register_type(ir_, expr.type());
  ir_.SetInsertPoint(after);
  llvm::PHINode* result = ir_.CreatePHI(varies ? llvm::FixedVectorType::get(type, lanes_) : type, 2);
  for (llvm::BasicBlock* side : {then, otherwise}) {
    ir_.SetInsertPoint(side);
    Value* chosen = ExprEmitter(*this).value(expr.arg(side == then ? 1 : 2));
    if (varies) chosen = widened(chosen);
    result->addIncoming(chosen, ir_.GetInsertBlock());
    ir_.CreateBr(after);
  }
  ir_.SetInsertPoint(after);
  return result;
}

Value* ExprEmitter::open_size(const Expr& expr) {
  const size_t offset = offsetof(RunState, open_sizes) + (slot_of(expr) * sizeof(int64_t));
  llvm::LoadInst* size =
      ir_.CreateLoad(ir_.getInt64Ty(), ir_.CreatePtrAdd(scope_.state, ir_.getInt64(offset)));
  size->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(ir_.getContext(), {}));
  return size;
}

Value* ExprEmitter::checked_index(const Expr& expr) {
  Value* index = value(expr.arg(0));
  if (mask_ != nullptr) index = ir_.CreateSelect(mask_, widened(index), widened(ir_.getInt64(0)));
  Value* extent = value(expr.arg(1));
  Value* strays = ir_.CreateICmpUGE(index, is_vector(index) ? widened(extent) : extent);

  llvm::BasicBlock* before = ir_.GetInsertBlock();
  llvm::Function* function = ir_.GetInsertBlock()->getParent();
  auto* fails = llvm::BasicBlock::Create(ir_.getContext(), "", function);
  auto* report = llvm::BasicBlock::Create(ir_.getContext(), "", function);
  auto* after = llvm::BasicBlock::Create(ir_.getContext(), "", function);
  ir_.CreateCondBr(is_vector(index) ? ir_.CreateOrReduce(strays) : strays, fails, after,
                   llvm::MDBuilder(ir_.getContext()).createUnlikelyBranchWeights());
  // The first fault is kept, since the index that it goes on with may cause more.
  ir_.SetInsertPoint(fails);
  ir_.CreateCondBr(ir_.CreateIsNull(ir_.CreateLoad(ir_.getInt64Ty(), scope_.state)), report, after);
  ir_.SetInsertPoint(report);
  ir_.CreateStore(extent, scope_.state);
  ir_.CreateStore(is_vector(index) ? ir_.CreateIntMaxReduce(index) : index,
                  ir_.CreateConstGEP1_64(ir_.getInt64Ty(), scope_.state, 1));
  ir_.CreateBr(after);
  ir_.SetInsertPoint(after);
  // The run has failed, and only needs an index that is safe to go on with.
  llvm::PHINode* result = ir_.CreatePHI(index->getType(), 3);
  result->addIncoming(index, before);
  for (llvm::BasicBlock* from : {fails, report})
    result->addIncoming(llvm::Constant::getNullValue(index->getType()), from);
  return result;
}

}  // namespace lw::codegen
