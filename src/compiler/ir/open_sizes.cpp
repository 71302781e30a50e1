#include "compiler/ir/open_sizes.h"

#include <algorithm>

#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::inline ir {

Expr open_size(size_t slot, int64_t least, int64_t most) {
  invariant(slot < kMaxOpenSizes && least < most, "an open size has a slot, and more than one value");
  return Expr::make(Op::Size, {slot, least, most});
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
  const auto [least, most] = Ranges().of(size);
  if (least < 1 || most > kMaxElements) fail("the size {} cannot stay open", to_text(size));
  return most;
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
  const auto fill = [&](const Expr& expr) {
    return expr.op() == Op::Size ? Expr(slots[expr.arg(0).value().integer()]) : expr;
  };
  Shape shape(sizes.size());
  std::ranges::transform(sizes, shape.begin(), [&](const Expr& size) {
    return (is_open(size) ? simplify(rewrite(size, fill)) : size).value().integer();
  });
  return shape;
}

}  // namespace lw::inline ir
