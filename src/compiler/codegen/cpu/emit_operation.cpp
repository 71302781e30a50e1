#include "compiler/codegen/cpu/emit_operation.h"

#include <llvm/IR/Module.h>

#include <array>
#include "compiler/codegen/cpu/emit_math.h"
#include "support/base/bfloat.h"
#include "support/base/error.h"

namespace lw::codegen {
namespace {

using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

/// The constant that a scalar is, or that every lane of a vector is; otherwise null.
template <typename Kind>
const Kind* uniform_constant(const Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  if (constant != nullptr && value->getType()->isVectorTy()) constant = constant->getSplatValue();
  return llvm::dyn_cast_or_null<Kind>(constant);
}

Value* call_libm(llvm::IRBuilder<>& ir, const std::string& name, const std::vector<Value*>& operands) {
  llvm::Type* type = operands.front()->getType();
  llvm::Type* real = type->getScalarType();
  const llvm::FunctionCallee function = ir.GetInsertBlock()->getModule()->getOrInsertFunction(
      real->isFloatTy() ? name + "f" : name,
      llvm::FunctionType::get(real, std::vector(operands.size(), real), false));
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector == nullptr) return ir.CreateCall(function, operands);
  Value* result = operands.front();
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    std::vector<Value*> own = operands;
    for (Value*& operand : own) operand = ir.CreateExtractElement(operand, lane);
    result = ir.CreateInsertElement(result, ir.CreateCall(function, own), lane);
  }
  return result;
}

Value* float_extreme(llvm::IRBuilder<>& ir, Op op, Value* a, Value* b) {
  if (uniform_constant<llvm::ConstantFP>(b) != nullptr) std::swap(a, b);
  // This form is one instruction on x86, and gives `b` if either side is NaN.
  Value* chosen = ir.CreateSelect(op == Op::Max ? ir.CreateFCmpOGT(a, b) : ir.CreateFCmpOLT(a, b), a, b);
  const auto* known = uniform_constant<llvm::ConstantFP>(a);
  if (known != nullptr && !known->isNaN()) return chosen;
  Value* is_nan = ir.CreateFCmpUNO(a, a);
  if (!a->getType()->isVectorTy()) return ir.CreateSelect(is_nan, a, chosen);
  // A lane of all ones is a NaN too, and more of a core's units can do an `or` than a blend.
  llvm::Type* bits = llvm::VectorType::getInteger(llvm::cast<llvm::VectorType>(a->getType()));
  return ir.CreateBitCast(ir.CreateOr(ir.CreateBitCast(chosen, bits), ir.CreateSExt(is_nan, bits)),
                          a->getType());
}

Value* float_operation(llvm::IRBuilder<>& ir, Op op, DType type, Value* a, Value* b) {
  const bool single = type == DType::F32;
  switch (op) {
    case Op::Neg: return ir.CreateFNeg(a);
    case Op::Abs: return ir.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case Op::Floor: return ir.CreateUnaryIntrinsic(intrinsic::floor, a);
    case Op::Ceil: return ir.CreateUnaryIntrinsic(intrinsic::ceil, a);
    case Op::Round: return ir.CreateUnaryIntrinsic(intrinsic::nearbyint, a);
    case Op::Sqrt: return ir.CreateUnaryIntrinsic(intrinsic::sqrt, a);
    case Op::Log: return ir.CreateUnaryIntrinsic(intrinsic::log, a);
    case Op::Sin: return ir.CreateUnaryIntrinsic(intrinsic::sin, a);
    case Op::Cos: return ir.CreateUnaryIntrinsic(intrinsic::cos, a);
    case Op::Exp: return single ? emit_exp(ir, a) : ir.CreateUnaryIntrinsic(intrinsic::exp, a);
    case Op::Tanh: return single ? emit_tanh(ir, a) : call_libm(ir, "tanh", {a});
    case Op::Erf: return single ? emit_erf(ir, a) : call_libm(ir, "erf", {a});
    case Op::Atan:
    case Op::Log1p:
    case Op::Expm1: return call_libm(ir, std::string(info(op).spelling), {a});
    case Op::Atan2: return call_libm(ir, "atan2", {a, b});
    case Op::Fmod: return ir.CreateFRem(a, b);
    case Op::Add: return ir.CreateFAdd(a, b);
    case Op::Sub: return ir.CreateFSub(a, b);
    case Op::Mul: return ir.CreateFMul(a, b);
    case Op::Div: return ir.CreateFDiv(a, b);
    case Op::Min:
    case Op::Max: return float_extreme(ir, op, a, b);
    case Op::Pow: return ir.CreateBinaryIntrinsic(intrinsic::pow, a, b);
    case Op::Eq: return ir.CreateFCmpOEQ(a, b);
    case Op::Ne: return ir.CreateFCmpUNE(a, b);
    case Op::Lt: return ir.CreateFCmpOLT(a, b);
    case Op::Le: return ir.CreateFCmpOLE(a, b);
    default: internal_error("not an operation on floats");
  }
}

/// Never traps, so it is safe on the side of a select that is not taken.
Value* floor_quotient(llvm::IRBuilder<>& ir, bool is_signed, Value* a, Value* b) {
  llvm::Type* type = a->getType();
  const auto* known = uniform_constant<llvm::ConstantInt>(b);
  if (is_signed && known != nullptr && known->getValue().isStrictlyPositive()) {
    if (known->getValue().isPowerOf2()) return ir.CreateAShr(a, known->getValue().logBase2());
    // For a negative a, floor(a / b) == ~(~a / b).
    Value* sign = ir.CreateAShr(a, type->getScalarSizeInBits() - 1);
    return ir.CreateXor(ir.CreateUDiv(ir.CreateXor(a, sign), b), sign);
  }
  Value* zero = llvm::Constant::getNullValue(type);
  Value* one = llvm::ConstantInt::get(type, 1);
  Value* by_zero = ir.CreateICmpEQ(b, zero);
  if (!is_signed) return ir.CreateSelect(by_zero, zero, ir.CreateUDiv(a, ir.CreateSelect(by_zero, one, b)));

  // For divisors of 0 and -1, which can trap, the quotient equals the product.
  Value* risky = ir.CreateOr(by_zero, ir.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(type)));
  Value* safe = ir.CreateSelect(risky, one, b);
  Value* truncated = ir.CreateSDiv(a, safe);
  Value* rounded_up = ir.CreateAnd(ir.CreateICmpNE(ir.CreateMul(truncated, safe), a),
                                   ir.CreateICmpSLT(ir.CreateXor(a, safe), zero));
  return ir.CreateSelect(risky, ir.CreateMul(a, b), ir.CreateSub(truncated, ir.CreateZExt(rounded_up, type)));
}

/// Floats as integers of a type that i32 holds. LLVM's own saturating cast takes a vector apart.
Value* saturated(llvm::IRBuilder<>& ir, Value* x, DType to) {
  const auto like_x = [&](double number) { return llvm::ConstantFP::get(x->getType(), number); };
  llvm::Type* words = x->getType()->getWithNewType(ir.getInt32Ty());
  const Scalar highest = Scalar::highest(to);
  Value* lowest = like_x(Scalar::lowest(to).real());
  // A comparison with NaN is false.
  Value* bounded = ir.CreateSelect(ir.CreateFCmpOGT(x, lowest), x, lowest);
  // A float holds the highest value of any type but i32.
  Value* most = like_x(highest.real());
  if (to != DType::I32) bounded = ir.CreateSelect(ir.CreateFCmpOLT(bounded, most), bounded, most);
  Value* result = ir.CreateFPToSI(bounded, words);
  if (to == DType::I32)
    result = ir.CreateSelect(ir.CreateFCmpOGE(x, like_x(highest.real() + 1)),
                             llvm::ConstantInt::get(words, highest.integer()), result);
  if (is_signed_integer(to))
    result = ir.CreateSelect(ir.CreateFCmpORD(x, x), result, llvm::Constant::getNullValue(words));
  return ir.CreateTrunc(result, words->getWithNewType(register_type(ir, to)));
}

Value* shifted(llvm::IRBuilder<>& ir, Op op, bool is_signed, Value* a, Value* count) {
  Value* most = llvm::ConstantInt::get(a->getType(), a->getType()->getScalarSizeInBits() - 1);
  Value* limited = ir.CreateBinaryIntrinsic(intrinsic::umin, count, most);
  if (op == Op::ShiftRight && is_signed) return ir.CreateAShr(a, limited);
  Value* moved = op == Op::ShiftLeft ? ir.CreateShl(a, limited) : ir.CreateLShr(a, limited);
  return ir.CreateSelect(ir.CreateICmpULE(count, most), moved, llvm::Constant::getNullValue(a->getType()));
}

Value* integer_operation(llvm::IRBuilder<>& ir, Op op, bool is_signed, Value* a, Value* b) {
  switch (op) {
    case Op::Neg: return ir.CreateNeg(a);
    case Op::Abs: return is_signed ? ir.CreateBinaryIntrinsic(intrinsic::abs, a, ir.getFalse()) : a;
    case Op::Not: return ir.CreateNot(a);
    case Op::Add: return ir.CreateAdd(a, b);
    case Op::Sub: return ir.CreateSub(a, b);
    case Op::Mul: return ir.CreateMul(a, b);
    case Op::Div: return floor_quotient(ir, is_signed, a, b);
    case Op::Mod: {
      Value* rest = ir.CreateSub(a, ir.CreateMul(floor_quotient(ir, is_signed, a, b), b));
      return ir.CreateSelect(ir.CreateIsNull(b), b, rest);
    }
    case Op::Min: return ir.CreateBinaryIntrinsic(is_signed ? intrinsic::smin : intrinsic::umin, a, b);
    case Op::Max: return ir.CreateBinaryIntrinsic(is_signed ? intrinsic::smax : intrinsic::umax, a, b);
    case Op::Eq: return ir.CreateICmpEQ(a, b);
    case Op::Ne: return ir.CreateICmpNE(a, b);
    case Op::Lt: return is_signed ? ir.CreateICmpSLT(a, b) : ir.CreateICmpULT(a, b);
    case Op::Le: return is_signed ? ir.CreateICmpSLE(a, b) : ir.CreateICmpULE(a, b);
    case Op::And:
    case Op::BitAnd: return ir.CreateAnd(a, b);
    case Op::Or:
    case Op::BitOr: return ir.CreateOr(a, b);
    case Op::BitXor: return ir.CreateXor(a, b);
    case Op::ShiftLeft:
    case Op::ShiftRight: return shifted(ir, op, is_signed, a, b);
    default: internal_error("not an operation on integers");
  }
}

// A bf16 is held as its bits. LLVM's own type calls a library for each lane, where the processor lacks it.

Value* from_bf16(llvm::IRBuilder<>& ir, Value* bits) {
  Value* words = ir.CreateShl(ir.CreateZExt(bits, bits->getType()->getWithNewBitWidth(32)), 16);
  return ir.CreateBitCast(words, words->getType()->getWithNewType(ir.getFloatTy()));
}

/// As BFloat rounds.
Value* to_bf16(llvm::IRBuilder<>& ir, Value* x) {
  Value* words = ir.CreateBitCast(x, x->getType()->getWithNewType(ir.getInt32Ty()));
  const auto word = [&](std::uint32_t number) { return llvm::ConstantInt::get(words->getType(), number); };
  Value* half = ir.CreateAdd(ir.CreateAnd(ir.CreateLShr(words, 16), 1), word(0x7fff));
  Value* upper = ir.CreateSelect(ir.CreateFCmpUNO(x, x), word(BFloat::kNaN),
                                 ir.CreateLShr(ir.CreateAdd(words, half), 16));
  return ir.CreateTrunc(upper, words->getType()->getWithNewBitWidth(16));
}

}  // namespace

llvm::Type* register_type(llvm::IRBuilder<>& ir, DType type) {
  if (type == DType::F16) return ir.getHalfTy();
  if (type == DType::F32) return ir.getFloatTy();
  if (type == DType::F64) return ir.getDoubleTy();
  return ir.getIntNTy(type == DType::Bool ? 1 : bits_of(type));
}

Value* emit_constant(llvm::IRBuilder<>& ir, Scalar value) {
  llvm::Type* type = register_type(ir, value.type());
  if (value.type() == DType::BF16) return ir.getInt16(BFloat(value.real()).bits());
  if (is_float(value.type())) return llvm::ConstantFP::get(type, value.real());
  return llvm::ConstantInt::get(type, value.integer(), is_signed_integer(value.type()));
}

Value* emit_cast(llvm::IRBuilder<>& ir, Value* value, DType from, DType to) {
  if (from == to) return value;
  if (from == DType::BF16) return emit_cast(ir, from_bf16(ir, value), DType::F32, to);
  if (to == DType::BF16) return to_bf16(ir, emit_cast(ir, value, from, DType::F32));
  if ((from == DType::F16 && !is_float(to)) || (to == DType::F16 && !is_float(from)))
    return emit_cast(ir, emit_cast(ir, value, from, DType::F32), DType::F32, to);
  llvm::Type* type = value->getType()->getWithNewType(register_type(ir, to));
  if (to == DType::Bool)
    return emit_operation(ir, Op::Ne, from, value, llvm::Constant::getNullValue(value->getType()));
  if (is_float(from)) {
    if (is_float(to)) return ir.CreateFPCast(value, type);
    if (type->isVectorTy() && (size_of(to) < 4 || to == DType::I32)) return saturated(ir, value, to);
    return ir.CreateIntrinsic(type, is_signed_integer(to) ? intrinsic::fptosi_sat : intrinsic::fptoui_sat,
                              value);
  }
  if (!is_float(to)) return ir.CreateIntCast(value, type, is_signed_integer(from));
  return is_signed_integer(from) ? ir.CreateSIToFP(value, type) : ir.CreateUIToFP(value, type);
}

Value* emit_operation(llvm::IRBuilder<>& ir, Op op, DType type, Value* a, Value* b) {
  if (is_half(type)) {
    Value* wide_a = emit_cast(ir, a, type, DType::F32);
    Value* result = float_operation(ir, op, DType::F32, wide_a, emit_cast(ir, b, type, DType::F32));
    return result->getType()->isFPOrFPVectorTy() ? emit_cast(ir, result, DType::F32, type) : result;
  }
  return is_float(type) ? float_operation(ir, op, type, a, b)
                        : integer_operation(ir, op, is_signed_integer(type), a, b);
}

Value* emit_fma(llvm::IRBuilder<>& ir, DType type, Value* a, Value* b, Value* c) {
  const DType wide = is_half(type) ? DType::F32 : type;
  const std::array operands{emit_cast(ir, a, type, wide), emit_cast(ir, b, type, wide),
                            emit_cast(ir, c, type, wide)};
  return emit_cast(ir, ir.CreateIntrinsic(operands[0]->getType(), intrinsic::fma, operands), wide, type);
}

}  // namespace lw::codegen
