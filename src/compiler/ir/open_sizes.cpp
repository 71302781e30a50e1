#include "compiler/ir/open_sizes.h"

#include <algorithm>

#include "compiler/ir/apply.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::inline ir {

namespace {

Scalar scalar_at(const Expr& formula, std::span<const int64_t> slots) {
  const auto operand = [&](size_t position) { return scalar_at(formula.arg(position), slots); };
  switch (formula.op()) {
    case Op::Const: return formula.value();
    case Op::Size: return Scalar::from_integer(DType::I64, slots[slot_of(formula)]);
    case Op::Cast: return operand(0).cast(formula.type());
    case Op::Select: return operand(operand(0).integer() != 0 ? 1 : 2);
    default: return apply_to_operands(formula, operand);
  }
}

}  // namespace

Expr open_size(size_t slot, int64_t least, int64_t most, int64_t typical) {
  invariant(slot < kMaxOpenSizes && least < most, "an open size has a slot, and more than one value");
  return Expr::make(Op::Size, {slot, least, most, std::clamp(typical, least, most)});
}

bool is_open(const Sizes& sizes) {
  return std::ranges::any_of(sizes, [](const Expr& size) { return is_open(size); });
}

Sizes sizes_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

Sizes sizes_of(const std::vector<Axis>& axes) {
  Sizes sizes;
  sizes.reserve(axes.size());
  for (const Axis& axis : axes) sizes.push_back(axis.bound.value_or(axis.extent));
  return sizes;
}

int64_t room_for(const Expr& size) {
  if (const std::optional<int64_t> fixed = size.as_integer()) return *fixed;
  const int64_t most = Ranges().of(size).hi;
  if (most > kMaxElements) fail("the size {} has no limit", to_text(size));
  return std::max<int64_t>(most, 2);
}

Shape room_for(const Sizes& sizes) {
  Shape shape(sizes.size());
  std::ranges::transform(sizes, shape.begin(), [](const Expr& size) { return room_for(size); });
  return shape;
}

Axis axis_over(Symbol name, const Expr& size) {
  return {name, room_for(size), is_open(size) ? std::optional(size) : std::nullopt};
}

Shape shape_at(const Sizes& sizes, std::span<const int64_t> slots) {
  Shape shape(sizes.size());
  std::ranges::transform(sizes, shape.begin(), [&](const Expr& size) { return value_at(size, slots); });
  return shape;
}

int64_t value_at(const Expr& formula, std::span<const int64_t> slots) {
  return scalar_at(formula, slots).integer();
}

std::optional<Expr> open_reach(const Expr& index, const std::vector<Axis>& axes) {
  Substitution last;
  for (const Axis& axis : axes) last.emplace_back(axis.name, axis.size() - 1);
  const Expr reach = simplify(substitute(index, last) + 1);
  return contains(reach, Op::Size) ? std::optional(reach) : std::nullopt;
}

}  // namespace lw::inline ir
