#include "compiler/rules/fusion/reach.h"

#include <algorithm>

#include "support/base/arithmetic.h"
#include "support/base/array.h"

namespace lw::rules {
namespace {

Reach anywhere(AxisSet mentions) {
  return {.mentions = mentions, .is_steady = mentions == 0, .is_anywhere = true};
}

/// Nothing for a constant so large that sums of it could overflow.
std::optional<int64_t> small_constant(const Expr& expr) {
  const std::optional<int64_t> value = expr.as_integer();
  return value && *value >= -kMaxElements && *value <= kMaxElements ? value : std::nullopt;
}

Reach scaled(Reach reach, int64_t factor) {
  const double farthest = static_cast<double>(std::max(-reach.lo, reach.hi)) * static_cast<double>(factor);
  if (std::abs(farthest) > static_cast<double>(kMaxElements)) return anywhere(reach.mentions);
  std::tie(reach.lo, reach.hi) = std::minmax({reach.lo * factor, reach.hi * factor});
  reach.slope *= static_cast<double>(factor);
  reach.is_steady = reach.mentions == 0 || (reach.is_steady && factor >= 0);
  return reach;
}

Reach sum_of(const Reach& a, const Reach& b) {
  return {a.lo + b.lo,
          a.hi + b.hi,
          a.moves | b.moves,
          a.mentions | b.mentions,
          a.slope + b.slope,
          a.is_steady && b.is_steady,
          a.is_anywhere || b.is_anywhere};
}

/// `op` has a constant on its right.
Reach with_constant(Op op, Reach reach, int64_t constant) {
  if (op == Op::Mul) return scaled(reach, constant);
  // A clamp changes only the tiles at the edges.
  if (op == Op::Min || op == Op::Max) return reach;
  if (constant <= 0) return anywhere(reach.mentions);
  if (op == Op::Div) {
    reach.lo = floor_div(reach.lo, constant);
    reach.hi = floor_div(reach.hi, constant);
    reach.slope /= static_cast<double>(constant);
    return reach;
  }
  const bool is_one_value = reach.width() == 1 && !reach.is_anywhere;
  return {0,
          is_one_value ? 0 : constant - 1,
          is_one_value ? reach.moves : 0,
          reach.mentions,
          0,
          reach.mentions == 0};
}

}  // namespace

Reach Reach::within(int64_t extent) const {
  if (!is_anywhere && width() < extent) return *this;
  return {0, extent - 1, 0, mentions, 0, is_steady};
}

Reach reach_of(const Expr& index, const std::vector<Axis>& axes, std::span<const Reach> values) {
  const auto operand = [&](size_t position) { return reach_of(index.arg(position), axes, values); };
  const Op op = index.op();
  if (const std::optional<int64_t> constant = small_constant(index)) return {*constant, *constant};
  if (op == Op::Var) {
    const auto axis = std::ranges::find(axes, index.name(), &Axis::name);
    return axis == axes.end() ? anywhere(0) : values[axis - axes.begin()];
  }
  if (index.type() != DType::I64 || index.is_load() || op == Op::CheckIndex || op == Op::Cast)
    return anywhere(0);
  if (op == Op::Neg) return scaled(operand(0), -1);
  if (op == Op::Add || op == Op::Sub) return sum_of(operand(0), scaled(operand(1), op == Op::Add ? 1 : -1));
  const bool commutes = op == Op::Mul || op == Op::Min || op == Op::Max;
  if (commutes || op == Op::Div || op == Op::Mod) {
    if (const std::optional<int64_t> right = small_constant(index.arg(1)))
      return with_constant(op, operand(0), *right);
    if (const std::optional<int64_t> left = commutes ? small_constant(index.arg(0)) : std::nullopt)
      return with_constant(op, operand(1), *left);
  }
  // It may depend on any axis, in any way.
  return anywhere(~AxisSet{0});
}

Reach hull(const Reach& a, const Reach& b) {
  Reach both{std::min(a.lo, b.lo),
             std::max(a.hi, b.hi),
             a.moves | b.moves,
             a.mentions | b.mentions,
             a.slope,
             a.is_steady && b.is_steady,
             a.is_anywhere || b.is_anywhere};
  if (a.moves != b.moves || (a.moves != 0 && a.slope != b.slope)) both.is_anywhere = true;
  return both;
}

}  // namespace lw::rules
