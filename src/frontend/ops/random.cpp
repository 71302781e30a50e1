#include "frontend/ops/random.h"
#include <numbers>
#include "frontend/ops/elementwise.h"

namespace lw::ops {
namespace {

Expr word(std::uint64_t value) { return Expr(Scalar::from_integer(DType::U64, static_cast<int64_t>(value))); }

Expr shifted_right(const Expr& x, int count) { return Expr::make(Op::ShiftRight, {x, word(count)}); }

/// Adds the stage that holds SplitMix64's output for each position, and returns its element.
Expr add_bits(Computation& computation, const Sizes& sizes, const std::vector<Axis>& axes) {
  const auto mixed = [](const Expr& x, int count) {
    return Expr::make(Op::BitXor, {x, shifted_right(x, count)});
  };
  const Expr key = add_operand(computation, {DType::U64, {}})({});
  Expr x = key + Expr::cast(DType::U64, position_in(sizes, vars_of(axes))) * word(0x9E3779B97F4A7C15);
  x = mixed(x, 30) * word(0xBF58476D1CE4E5B9);
  x = mixed(x, 27) * word(0x94D049BB133111EB);
  return computation.add_map("bits", axes, mixed(x, 31))(vars_of(axes));
}

}  // namespace

Computation uniform_noise(const Sizes& sizes) {
  Computation computation;
  const std::vector<Axis> axes = axes_over_sizes(sizes);
  const Expr steps = Expr::cast(DType::F64, shifted_right(add_bits(computation, sizes, axes), 11));
  computation.add_map("y", axes, steps * like(steps, 0x1p-53));
  return computation;
}

Computation normal_noise(const Sizes& sizes, DType type) {
  Computation computation;
  const std::vector<Axis> axes = axes_over_sizes(sizes);
  const Expr bits = add_bits(computation, sizes, axes);
  // Box and Muller's method, on the two halves. The first is never 0, whose logarithm is infinite.
  const auto share = [&](const Expr& half) {
    return (Expr::cast(type, Expr::cast(DType::U32, half)) + constant(type, 0.5)) * constant(type, 0x1p-32);
  };
  const Expr radius =
      Expr::make(Op::Sqrt, {constant(type, -2) * Expr::make(Op::Log, {share(shifted_right(bits, 32))})});
  computation.add_map("y", axes,
                      radius * Expr::make(Op::Cos, {share(bits) * constant(type, 2 * std::numbers::pi)}));
  return computation;
}

}  // namespace lw::ops
