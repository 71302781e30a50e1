#include "compiler/rules/fused_producer.h"

#include <algorithm>
#include <numeric>

#include "compiler/rules/access.h"

namespace lw::rules {
namespace {

// Storing a vector, and reading it back from beyond the first-level cache or from another core's.
constexpr double kCyclesPerTrip = 4;
constexpr int64_t kDepthUnrolling = 4;

}  // namespace

std::optional<FusedProducer> FusedProducer::find(const Draft& draft, const Stage& reader,
                                                 const Axis& channels) {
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
  const GemmForm gemm = as_gemm(draft, stage, stage.axes[columns - image->args().begin()]);
  const auto is_constant = [&](const Expr& load) { return copy_policy(tree, gemm, load) == Copy::AtLoad; };
  if (gemm.groups || gemm.rows.empty() || !std::ranges::all_of(gemm.column_operands, is_constant) ||
      cycles::tile_widths(gemm.product, draft.target()).empty()) {
    return std::nullopt;
  }
  return FusedProducer(*image, gemm);
}

void FusedProducer::choose(const std::vector<Axis>& pixels, const Target& target) {
  pixels_ = pixels;
  product_ = gemm_.product;
  product_.rows = element_count(extents_of(pixels));
  product_.batch = points_of(without(without(gemm_.stage.axes, pixels), {gemm_.columns}));
  tiling_ = cycles::choose_tiling(product_, target);
}

double FusedProducer::cycles_saved() const {
  return kCyclesPerTrip * points_of(gemm_.stage.axes) / static_cast<double>(product_.lanes);
}

double FusedProducer::pixel_bytes() const {
  return static_cast<double>(width() * size_of(image_.type())) +
         (gemm_.product.row_operand_bytes / static_cast<double>(gemm_.product.rows));
}

void FusedProducer::tile(Draft& draft, const Expr& vectors, Symbol blocks, bool prefetches) const {
  const Stage& stage = gemm_.stage;
  const int64_t registers = draft.target().vector_registers;
  const Expr rows = draft.hole({HoleRole::Kind::Tile, stage.name()}, "rows",
                               up_to(std::min(product_.rows, registers - 2)), tiling_.rows);
  draft.require(cycles::registers_for(product_, rows, vectors) <= registers);

  const Symbol columns = loop_name(stage, gemm_.columns);
  const std::vector<Symbol> pixels = loop_names(stage, pixels_);
  step::Reorder order{loop_names(stage, without(without(stage.axes, pixels_), {gemm_.columns}))};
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
  for (const Expr& load : gemm_.column_operands) {
    const std::optional<Symbol> panels = pack_operand(draft, gemm_, load, vectors * product_.lanes, {});
    if (panels && has_large_weights && prefetches) draft.add(step::Prefetch{*panels, blocks});
  }
  draft.scheduled.insert(stage.name());
}

}  // namespace lw::rules
