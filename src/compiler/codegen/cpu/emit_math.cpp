#include "compiler/codegen/cpu/emit_math.h"

#include <cmath>
#include <numbers>

namespace lw::codegen {
namespace {

using llvm::Value;

// The coefficients, lowest power first, are minimax fits of the relative error over each function's range.
using Coefficients = std::initializer_list<double>;

Value* like(const Value* x, double number) { return llvm::ConstantFP::get(x->getType(), number); }

Value* polynomial(llvm::IRBuilder<>& ir, Value* x, Coefficients coefficients) {
  Value* sum = nullptr;
  for (const double coefficient : llvm::reverse(coefficients)) {
    sum = sum == nullptr ? like(x, coefficient) : emit_multiply_add(ir, sum, x, like(x, coefficient));
  }
  return sum;
}

/// A comparison with NaN is false, so NaN passes through.
Value* clamped(llvm::IRBuilder<>& ir, Value* x, double lowest, double highest) {
  x = ir.CreateSelect(ir.CreateFCmpOGT(like(x, lowest), x), like(x, lowest), x);
  return ir.CreateSelect(ir.CreateFCmpOLT(like(x, highest), x), like(x, highest), x);
}

/// `x p(x²) / q(x²)` for an odd function that rounds to ±1 from `limit` on.
Value* saturating_ratio(llvm::IRBuilder<>& ir, Value* x, double limit, Coefficients p, Coefficients q) {
  Value* square = ir.CreateFMul(x, x);
  Value* ratio = ir.CreateFDiv(ir.CreateFMul(x, polynomial(ir, square, p)), polynomial(ir, square, q));
  Value* saturated = ir.CreateFCmpOGE(square, like(x, limit * limit));
  return clamped(ir, ir.CreateSelect(saturated, x, ratio), -1, 1);
}

Value* two_over_one_plus_exp(llvm::IRBuilder<>& ir, Value* x) {
  return ir.CreateFDiv(like(x, 2), ir.CreateFAdd(emit_exp(ir, x), like(x, 1)));
}

}  // namespace

Value* emit_multiply_add(llvm::IRBuilder<>& ir, Value* a, Value* b, Value* c) {
  return ir.CreateIntrinsic(a->getType(), llvm::Intrinsic::fmuladd, {a, b, c});
}

Value* emit_exp(llvm::IRBuilder<>& ir, Value* x) {
  constexpr double kUnderflow = -87.3365;
  constexpr double kLargestFinite = 88.72283172607422;
  // Adding this rounds to an integer, and leaves that in the low bits.
  constexpr int kRounder = 3 << 22;
  // So short that its product with any exponent is exact.
  constexpr double kLn2High = 2839.0 / 4096;
  constexpr int kMantissaBits = 23;

  // exp(x) = 2^n exp(r), with |r| <= ln(2) / 2.
  Value* shifted = emit_multiply_add(ir, x, like(x, std::numbers::log2e), like(x, kRounder));
  Value* n = ir.CreateFSub(shifted, like(x, kRounder));
  Value* r = emit_multiply_add(ir, n, like(x, -kLn2High), x);
  r = emit_multiply_add(ir, n, like(x, kLn2High - std::numbers::ln2), r);
  Value* result = polynomial(ir, r, {1, 1, 0.5, 0.166665772, 0.041666854, 0.00836316081, 0.00139012566});

  // Adds n to the exponent. Where that leaves the normal numbers, the result is replaced.
  llvm::Type* integers = x->getType()->getWithNewType(ir.getInt32Ty());
  Value* scale = ir.CreateShl(ir.CreateBitCast(shifted, integers), kMantissaBits);
  result = ir.CreateBitCast(ir.CreateAdd(ir.CreateBitCast(result, integers), scale), x->getType());
  result = ir.CreateSelect(ir.CreateFCmpOLT(x, like(x, kUnderflow)), like(x, 0), result);
  Value* infinity_or_nan = ir.CreateFAdd(x, like(x, HUGE_VAL));
  return ir.CreateSelect(ir.CreateFCmpOLE(x, like(x, kLargestFinite)), result, infinity_or_nan);
}

Value* emit_tanh(llvm::IRBuilder<>& ir, Value* x) {
  return saturating_ratio(ir, x, 9.02, {1, 0.133797107, 0.00349402601, 2.05833408e-05, 1.33188769e-08},
                          {1, 0.46713026, 0.0258710407, 0.000328307887, 7.76193973e-07});
}

Value* emit_erf(llvm::IRBuilder<>& ir, Value* x) {
  return saturating_ratio(
      ir, x, 3.92, {1.12837915, 0.190408393, 0.0527489569, 0.00376569432, 0.000284883523, 2.05005957e-06},
      {1, 0.502077785, 0.114109889, 0.0149693716, 0.00116255256, 3.80914711e-05});
}

Value* emit_one_plus_tanh(llvm::IRBuilder<>& ir, Value* x) {
  return two_over_one_plus_exp(ir, ir.CreateFMul(x, like(x, -2)));
}

Value* emit_one_plus_erf(llvm::IRBuilder<>& ir, Value* x) {
  // The fit is of log(2 / (1 + erf(x)) - 1) / x, and ends where the result is 2e-9.
  Value* end = like(x, 18);
  Value* square = ir.CreateFMul(x, x);
  square = ir.CreateSelect(ir.CreateFCmpOLT(square, end), square, end);
  return two_over_one_plus_exp(
      ir,
      ir.CreateFMul(x, polynomial(ir, square,
                                  {-2.25676065, -0.205517506, 0.00033230505, 0.00128961455, -0.000197575319,
                                   1.61082885e-05, -7.59513581e-07, 1.92958066e-08, -2.03066451e-10})));
}

}  // namespace lw::codegen
