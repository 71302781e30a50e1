#include "frontend/ops/float8.h"
#include <cmath>
#include <numbers>
#include "frontend/ops/elementwise.h"

namespace lw::ops {
namespace {

constexpr int kSignBit = 0x80;

struct Float8Format {
  int fraction_bits;
  int bias;
  /// The code of the largest finite value.
  int largest;
  bool has_infinity;
  /// Without one, the code of -0 is the only NaN.
  bool has_negative_zero;

  [[nodiscard]] int least_exponent() const { return 1 - bias; }
  [[nodiscard]] int nan() const { return has_negative_zero ? kSignBit - 1 : kSignBit; }
  /// The gap between the smallest values.
  [[nodiscard]] double least_step() const { return std::ldexp(1, least_exponent() - fraction_bits); }
};

Float8Format format_of(DType type) {
  switch (type) {
    case DType::F8E4M3FN: return {3, 7, 0x7E, false, true};
    case DType::F8E4M3FNUZ: return {3, 8, 0x7F, false, false};
    case DType::F8E5M2: return {2, 15, 0x7B, true, true};
    default: return {2, 16, 0x7F, false, false};
  }
}

Expr code(int value) { return constant(DType::U32, value); }

Expr power_of_two(const Expr& exponent, DType type) {
  return Expr::cast(type, Expr::make(Op::ShiftLeft, {code(1), exponent}));
}

}  // namespace

Expr from_float8(const Expr& byte) {
  const Float8Format format = format_of(byte.type());
  const Expr bits = Expr::cast(DType::U32, byte);
  const Expr size = bits % code(kSignBit);
  // The subnormal values and the first normal ones are equally far apart.
  const Expr doublings = maximum(size / code(1 << format.fraction_bits), code(1)) - code(1);
  const Expr steps = Expr::cast(DType::F32, size - doublings * code(1 << format.fraction_bits));
  Expr value = steps * like(steps, format.least_step()) * power_of_two(doublings, DType::F32);
  value = select(format.has_negative_zero ? size > code(format.largest) : equal(bits, code(kSignBit)),
                 like(value, NAN), value);
  if (format.has_infinity)
    value = select(equal(size, code(format.largest + 1)), like(value, HUGE_VAL), value);
  return select(bits >= code(kSignBit), -value, value);
}

Expr to_float8(const Expr& x, DType type, bool saturates) {
  constexpr double kBeyondAnyValue = 0x1p17;
  constexpr int kMostDoublings = 31;
  const Float8Format format = format_of(type);
  const Expr size = minimum(magnitude(x), like(x, kBeyondAnyValue));
  // The logarithm can be off only next to a power of two, and that has the same code from either side.
  const Expr exponent =
      Expr::make(Op::Log, {size}) * like(x, std::numbers::log2e) - like(x, format.least_exponent());
  const Expr doublings = minimum(Expr::cast(DType::U32, exponent), code(kMostDoublings));
  const Expr steps =
      Expr::make(Op::Round, {size / like(x, format.least_step()) / power_of_two(doublings, x.type())});
  Expr bits = doublings * code(1 << format.fraction_bits) + Expr::cast(DType::U32, steps);

  const int overflow = format.has_infinity ? format.largest + 1 : format.nan();
  bits = select(bits > code(format.largest), code(saturates ? format.largest : overflow), bits);
  const Expr zero = like(x, 0);
  const Expr is_negative =
      format.has_negative_zero ? x < zero || like(x, 1) / x < zero : x < zero && bits > code(0);
  bits = Expr::make(Op::BitOr, {bits, select(is_negative, code(kSignBit), code(0))});
  return Expr::cast(type, select(is_nan(x), code(format.nan()), bits));
}

}  // namespace lw::ops
