#include "compiler/rules/gpu/product.h"

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/rules/access.h"
#include "compiler/rules/gpu/gpu_loops.h"

namespace lw::rules {
namespace {

Expr largest_of(const LoopTree& tree, std::vector<Expr> operands, const std::vector<Axis>& own_axes) {
  std::erase_if(operands, [&](const Expr& load) {
    return std::ranges::none_of(own_axes, [&](const Axis& axis) { return mentions(load, axis.name); });
  });
  return std::ranges::max(operands, {},
                          [&](const Expr& load) { return tree.tensor(load.name()).footprint(); });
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
  const std::optional<Contraction> contraction = find_contraction(stage);
  if (!contraction) return std::nullopt;
  Expr left = largest_of(tree, contraction->row_operands, contraction->rows);
  Expr right = largest_of(tree, contraction->column_operands, contraction->columns);
  // Each side is copied to shared memory under its tensor's name.
  if (left.name() == right.name()) return std::nullopt;

  const std::vector<Axis> axes = axes_as_stored(draft, stage);
  const auto side_of = [&](const Expr& load, const std::vector<Axis>& own) {
    BlockProduct::Side side{axes, load.name()};
    std::erase_if(side.axes,
                  [&](const Axis& axis) { return !is_among(axis, own) || !mentions(load, axis.name); });
    return side;
  };
  BlockProduct product{.rows = side_of(left, contraction->rows),
                       .columns = side_of(right, contraction->columns)};
  const auto place_of = [&](const BlockProduct::Side& side) {
    return std::ranges::find(axes, side.axes.back().name, &Axis::name);
  };
  if (place_of(product.rows) > place_of(product.columns)) {
    std::swap(left, right);
    std::swap(product.rows, product.columns);
  }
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
