#include "compiler/rules/gpu/product.h"

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/gpu/gpu_loops.h"

namespace lw::rules {
namespace {

std::vector<Axis> only_in(const Expr& load, const Expr& other, std::vector<Axis> axes) {
  std::erase_if(axes,
                [&](const Axis& axis) { return !mentions(load, axis.name) || mentions(other, axis.name); });
  return axes;
}

/// The largest two loads that each have an axis of their own.
std::optional<std::pair<Expr, Expr>> operands_of(const LoopTree& tree, const Stage& stage) {
  std::vector<Expr> loads = stage.loads();
  std::ranges::stable_sort(loads, std::greater(),
                           [&](const Expr& load) { return tree.tensor(load.name()).footprint(); });
  const std::vector<Axis> axes = real_axes(stage.axes);
  for (const Expr& a : loads) {
    for (const Expr& b : loads) {
      if (a.name() != b.name() && !only_in(a, b, axes).empty() && !only_in(b, a, axes).empty())
        return {{a, b}};
    }
  }
  return std::nullopt;
}

ProductSize::Side size_of_side(const LoopTree& tree, const Expr& load, const std::vector<Axis>& axes,
                               const Axis& deepest) {
  ProductSize::Side side{.extent = element_count(extents_of(axes))};
  // A constant is packed, with its side innermost.
  const bool is_packed = is_known_at_load(tree, load.name());
  side.is_fetched_by_depth = !is_packed && stride_along(tree, load, axes.back()) != 1;
  const Axis& along = side.is_fetched_by_depth ? deepest : axes.back();
  if (is_packed ? side.extent % kVectorElements == 0
                : stride_along(tree, load, along) == 1 && along.extent % kVectorElements == 0)
    side.width = kVectorElements;
  return side;
}

}  // namespace

std::optional<BlockProduct> as_product(const Draft& draft, const Stage& stage) {
  const LoopTree& tree = draft.tree();
  if (!may_regroup(stage) || stage.reduction->axes.empty() || is_known_at_load(tree, stage.name()))
    return std::nullopt;
  const std::optional<std::pair<Expr, Expr>> operands = operands_of(tree, stage);
  if (!operands) return std::nullopt;
  auto [left, right] = *operands;
  const std::vector<Axis> axes = axes_as_stored(draft, stage);
  const auto last_of = [&](const Expr& load, const Expr& other) {
    return std::ranges::find(axes, only_in(load, other, real_axes(axes)).back().name, &Axis::name);
  };
  if (last_of(left, right) > last_of(right, left)) std::swap(left, right);

  BlockProduct product{.rows = {only_in(left, right, real_axes(axes)), left.name()},
                       .columns = {only_in(right, left, real_axes(axes)), right.name()}};
  product.batch = without(without(axes, product.rows.axes), product.columns.axes);
  product.depth =
      in_memory_order(tree, is_known_at_load(tree, left.name()) ? right : left, reduction_axes(stage));
  product.size = {.batch = element_count(extents_of(product.batch)),
                  .rows = size_of_side(tree, left, product.rows.axes, product.depth.back()),
                  .columns = size_of_side(tree, right, product.columns.axes, product.depth.back()),
                  .depth = element_count(extents_of(product.depth)),
                  .element_bytes = std::max(
                      {size_of(left.type()), size_of(right.type()), size_of(stage.values.front().type())})};
  return product;
}

}  // namespace lw::rules
