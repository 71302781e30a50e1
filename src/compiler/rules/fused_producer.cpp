#include "search/rules/feeder.h"

#include <algorithm>
#include <numeric>

#include "search/rules/access.h"

namespace lw {
namespace {

// Storing a vector, and reading it back from beyond the first-level cache or from another core's.
constexpr double kCyclesPerTrip = 4;
constexpr int64_t kDepthUnrolling = 4;

}  // namespace

std::optional<Feeder> Feeder::find(const Draft& draft, const Stage& reader, const Axis& channels) {
  const LoopTree& tree = draft.tree();
  const auto is_computed = [&](const Expr& load) { return is_computed_in_run(tree, load.name()); };
  const auto is_reduced = [&](const Expr& load) {
    return is_computed(load) && tree.find_block(load.name()).block->stage.reduction;
  };
  const std::vector<Expr> loads = tree.find_block(reader.name()).block->stage.loads();
  const auto image = std::ranges::find_if(loads, is_computed);
  if (image == loads.end()) return std::nullopt;
  const Stage& stage = tree.find_block(image->name()).block->stage;
  const auto columns = std::ranges::find(image->args(), channels.var());
  if (!has_reuse(stage) || reduction_axes(stage).empty() || std::ranges::any_of(stage.loads(), is_reduced) ||
      columns == image->args().end() || tree.readers_of(stage).size() != 1 ||
      draft.scheduled.contains(stage.name()) || draft.is_pinned(stage)) {
    return std::nullopt;
  }
  const Roles roles = assign_roles(draft, stage, stage.axes[columns - image->args().begin()]);
  const auto is_constant = [&](const Expr& load) { return copy_policy(tree, roles, load) == Copy::AtLoad; };
  if (roles.groups || roles.rows.empty() || !std::ranges::all_of(roles.column_operands, is_constant) ||
      tile_widths(roles.product, draft.target()).empty()) {
    return std::nullopt;
  }
  return Feeder(*image, roles);
}

void Feeder::choose(const std::vector<Axis>& pixels, const Target& target) {
  pixels_ = pixels;
  product_ = roles_.product;
  product_.rows = element_count(extents_of(pixels));
  product_.batch = points_of(without(without(roles_.stage.axes, pixels), {roles_.columns}));
  tiling_ = choose_tiling(product_, target);
}

double Feeder::cycles_saved() const {
  return kCyclesPerTrip * points_of(roles_.stage.axes) / static_cast<double>(product_.lanes);
}

double Feeder::pixel_bytes() const {
  return static_cast<double>(width() * size_of(image_.type())) +
         (roles_.product.row_operand_bytes / static_cast<double>(roles_.product.rows));
}

void Feeder::tile(Draft& draft, const Expr& vectors, Symbol blocks, bool prefetches) const {
  const Stage& stage = roles_.stage;
  const int64_t registers = draft.target().vector_registers;
  const Expr rows = draft.hole({HoleRole::Kind::Tile, stage.name()}, "rows",
                               up_to(std::min(product_.rows, registers - 2)), tiling_.rows);
  draft.require(registers_for(product_, rows, vectors) <= registers);

  const Symbol columns = loop_name(stage, roles_.columns);
  const std::vector<Symbol> pixels = loop_names(stage, pixels_);
  step::Reorder order{loop_names(stage, without(without(stage.axes, pixels_), {roles_.columns}))};
  Symbol row = pixels.back();
  if (pixels.size() > 1) {
    step::Reorder together = order;
    together.loops.insert(together.loops.end(), pixels.begin(), pixels.end());
    together.loops.push_back(columns);
    draft.add(together);
    row = row.dot("all");
    draft.add(step::Fuse{pixels, row});
  }
  const Halves along = split(draft, row, rows);
  std::vector<Symbol> taps = loop_names(stage, reduction_axes(stage));
  const int64_t depth = reduction_axes(stage).back().extent;
  const Halves steps =
      split(draft, taps.back(), depth <= kDepthUnrolling ? depth : std::gcd(depth, kDepthUnrolling));
  taps.pop_back();
  order.loops.push_back(along.outer);
  order.loops.insert(order.loops.end(), taps.begin(), taps.end());
  order.loops.insert(order.loops.end(), {steps.outer, steps.inner, along.inner, columns});
  draft.add(order);
  draft.add(step::Unroll{{steps.inner, along.inner}});
  draft.add(step::Vectorize{columns});

  const bool has_large_weights = product_.column_operand_bytes > static_cast<double>(draft.target().l1_bytes);
  for (const Expr& load : roles_.column_operands) {
    const std::optional<Symbol> panels = pack_operand(draft, roles_, load, vectors * product_.lanes, {});
    if (panels && has_large_weights && prefetches) draft.add(step::Prefetch{*panels, blocks});
  }
  draft.scheduled.insert(stage.name());
}

}  // namespace lw
