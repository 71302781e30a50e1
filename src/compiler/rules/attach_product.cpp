#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/gemm_form.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// Fewer rows would be mostly remainder.
constexpr int64_t kFewestRows = 12;
// The last block may be partly empty.
constexpr double kMaxRepeatedRows = 1.2;

std::optional<Draft> tiled_at(Draft draft, const Stage& stage, Symbol site) {
  if (!draft.try_add(step::ComputeAt{stage.name(), site})) return std::nullopt;
  const double points = points_on(draft.tree().find_block(stage.name()).path);
  if (points > kMaxRepeatedRows * points_of(stage.all_axes())) return std::nullopt;

  Stage part = stage;
  for (Axis& axis : part.axes) axis.extent = draft.tree().path_to(loop_name(stage, axis)).back()->extent;
  const GemmForm gemm = as_gemm(draft, part, part.axes.back());
  const auto is_packed_at_load = [&](const Expr& load) {
    return copy_policy(draft.tree(), gemm, load) == Copy::AtLoad;
  };
  const bool weights_stay =
      2 * gemm.product.column_operand_bytes <= static_cast<double>(draft.target().l2_bytes);
  if (gemm.columns.extent != stage.axes.back().extent || gemm.groups || gemm.product.rows < kFewestRows ||
      !weights_stay || !std::ranges::all_of(gemm.column_operands, is_packed_at_load)) {
    return std::nullopt;
  }
  // The readers' loops are parallel already, so the product needs only a register tile.
  const cycles::Tiling best = cycles::choose_tiling(gemm.product, draft.target());
  tile_product(draft, gemm, {.rows = best.rows, .vectors = best.vectors, .cycles = best.cycles});
  return draft;
}

}  // namespace

std::vector<Draft> attach_product(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const std::vector<PlacedBlock> readers = draft.tree().readers_of(stage);
  const auto reduces = [](const PlacedBlock& reader) { return reader.block->stage.reduction.has_value(); };
  if (!has_reuse(stage) || std::ranges::none_of(readers, reduces) || readers[0].path.empty() ||
      draft.is_pinned(stage)) {
    return {};
  }
  const Symbol root = readers[0].path[0]->owner;
  const std::vector<RatedGemm> choices = rank_gemm_forms(draft, stage);
  if (!draft.compute_sites.contains(root) || draft.tree().find_block(root).block->stage.reduction ||
      choices.empty() || choices.front().gemm.columns.name != stage.axes.back().name) {
    return {};
  }
  for (const std::vector<ComputeSite>& place : draft.compute_sites.at(root)) {
    if (std::optional<Draft> tiled = tiled_at(draft, stage, place.front().loop)) return {std::move(*tiled)};
  }
  return {};
}

}  // namespace lw::rules
