#include "compiler/ir/apply.h"

#include <algorithm>
#include <cmath>

#include "support/base/arithmetic.h"
#include "support/base/error.h"

namespace lw::inline ir {
namespace {

template <typename T>
bool compare(Op op, T a, T b) {
  switch (op) {
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    default: return a <= b;
  }
}

// An f32 operation computed in f64 and rounded once gives the correctly rounded f32 result.
double apply_real(Op op, double a, double b) {
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return std::fabs(a);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::Round: return std::nearbyint(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Erf: return std::erf(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Atan: return std::atan(a);
    case Op::Log1p: return std::log1p(a);
    case Op::Expm1: return std::expm1(a);
    case Op::Atan2: return std::atan2(a, b);
    case Op::Fmod: return std::fmod(a, b);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Min: return std::isnan(a) || a < b ? a : b;
    case Op::Max: return std::isnan(a) || a > b ? a : b;
    case Op::Pow: return std::pow(a, b);
    default: internal_error("not an operation on floats");
  }
}

std::uint64_t apply_unsigned(Op op, std::uint64_t a, std::uint64_t b) {
  switch (op) {
    case Op::Neg: return -a;
    case Op::Abs: return a;
    case Op::Not: return a ^ 1U;
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return b == 0 ? 0 : a / b;
    case Op::Mod: return b == 0 ? 0 : a % b;
    case Op::Min:
    case Op::And: return std::min(a, b);
    case Op::Max:
    case Op::Or: return std::max(a, b);
    case Op::BitAnd: return a & b;
    case Op::BitOr: return a | b;
    case Op::BitXor: return a ^ b;
    case Op::ShiftLeft: return b < 64 ? a << b : 0;
    case Op::ShiftRight: return b < 64 ? a >> b : 0;
    default: internal_error("not an operation on integers");
  }
}

int64_t apply_signed(Op op, int64_t a, int64_t b) {
  const auto wrapping = [&](Op same) { return static_cast<int64_t>(apply_unsigned(same, a, b)); };
  switch (op) {
    case Op::Abs: return a < 0 ? wrapping(Op::Neg) : a;
    case Op::Div:
      if (b == -1) return wrapping(Op::Neg);
      return b == 0 ? 0 : floor_div(a, b);
    case Op::Mod: return b == 0 || b == -1 ? 0 : floor_mod(a, b);
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::ShiftRight: return a >> std::min<std::uint64_t>(b, 63);
    default: return wrapping(op);
  }
}

}  // namespace

Scalar apply(Op op, Scalar a, Scalar b) {
  const DType type = a.type();
  if (op >= Op::Eq && op <= Op::Le) {
    bool holds = compare(op, a.integer(), b.integer());
    if (type == DType::U64) holds = compare<std::uint64_t>(op, a.integer(), b.integer());
    if (is_float(type)) holds = compare(op, a.real(), b.real());
    return Scalar::from_integer(DType::Bool, holds ? 1 : 0);
  }
  if (is_float(type)) return Scalar::from_real(type, apply_real(op, a.real(), b.real()));
  if (is_signed_integer(type)) return Scalar::from_integer(type, apply_signed(op, a.integer(), b.integer()));
  return Scalar::from_integer(type, static_cast<int64_t>(apply_unsigned(op, a.integer(), b.integer())));
}

Scalar fused_multiply_add(Scalar a, Scalar b, Scalar c) {
  if (a.type() == DType::F64) return Scalar::from_real(a.type(), std::fma(a.real(), b.real(), c.real()));
  const auto single = [](Scalar value) { return static_cast<float>(value.real()); };
  return Scalar::from_real(a.type(), std::fma(single(a), single(b), single(c)));
}

}  // namespace lw::inline ir
