// Ansor's multi-level tiling: four levels for each spatial axis, and two for each reduction axis.
//
//   for i, j, k:                    =>  parallel i0, j0, i1, j1:
//     C[i, j] += A[i, k] * B[k, j]        for k0, i2, j2, k1:
//                                           unroll i3, vectorize j3: C[i, j] += A[i, k] * B[k, j]

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/rules/access.h"
#include "compiler/rules/multi_level.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// Each spatial axis brings three holes.
constexpr size_t kMaxTiledAxes = 6;

/// The best GEMM form of a reduction that reuses data, if levels of tiles suit it.
std::optional<RatedGemm> form_for_levels(const Draft& draft, const Stage& stage) {
  if (!has_reuse(stage) || draft.tree().find_block(stage.name()).block->is_merged || !stage.reduction ||
      !stage.reduction->combiner.builtin() || stage.reduction->axes.empty() ||
      points_of(stage.all_axes()) == 0 || real_axes(stage.axes).size() > kMaxTiledAxes ||
      draft.has_hint(stage.name(), Hint::Kind::Unroll)) {
    return std::nullopt;
  }
  std::vector<RatedGemm> choices = rank_gemm_forms(draft, stage);
  if (choices.empty() || choices.front().gemm.groups) return std::nullopt;
  return std::move(choices.front());
}

/// The reader's axis for each of the reduction's, if it has as many and reads each element once.
std::optional<std::vector<Axis>> matching_axes(const Block& reader, const Stage& reduction) {
  if (!is_pointwise_reader(reader, reduction) || reader.stage.axes.size() != reduction.axes.size())
    return std::nullopt;
  std::vector<Axis> unmatched = reader.stage.axes;
  std::vector<Axis> axes;
  const Expr read = reader.loads_of(reduction).front();
  for (const Expr& index : read.args()) {
    const auto axis = std::ranges::find_if(
        unmatched, [&](const Axis& each) { return index == each.var() || (index == 0 && each.extent == 1); });
    if (axis == unmatched.end()) return std::nullopt;
    axes.push_back(*axis);
    unmatched.erase(axis);
  }
  return axes;
}

/// Stores a tile with the vectors' axis innermost.
void store_along(Draft& draft, const Stage& stage, const Axis& columns) {
  if (stage.axes.back().name == columns.name) return;
  step::Layout layout{stage.name()};
  size_t innermost = 0;
  for (size_t d = 0; d < stage.axes.size(); ++d) {
    if (stage.axes[d].name == columns.name) {
      innermost = d;
    } else {
      layout.order.emplace_back(d);
    }
  }
  layout.order.emplace_back(innermost);
  draft.add(layout);
}

}  // namespace

std::vector<Draft> tile_multi_level(const Draft& draft, const Block& block) {
  const std::optional<RatedGemm> choice = form_for_levels(draft, block.stage);
  if (!choice) return {};
  std::vector<Draft> result{draft};
  MultiLevelTiler tiler(result[0], choice->gemm, choice->tiling);
  tiler.tile_outer_levels(block.stage, block.stage.axes);
  tiler.tile_inner_levels();
  return result;
}

std::vector<Draft> add_cache_stage(const Draft& draft, const Block& block) {
  if (block.caches_writes || !form_for_levels(draft, block.stage)) return {};
  std::vector<Draft> result{draft};
  result[0].add(step::CacheWrite{block.stage.name()});
  result[0].revisits = true;
  return result;
}

std::vector<Draft> tile_with_fusion(const Draft& draft, const Block& block) {
  const LoopTree& tree = draft.tree();
  const Stage& reader = block.stage;
  if (draft.has_loop_hints(reader) || block.is_merged) return {};
  for (const Expr& load : reader.loads()) {
    if (!tree.storage.contains(load.name())) continue;
    const Stage& reduction = tree.find_block(load.name()).block->stage;
    if (!reduction.reduction || tree.readers_of(reduction).size() != 1 ||
        draft.has_hint(reduction.name(), Hint::Kind::Root))
      continue;
    const std::optional<std::vector<Axis>> axes = matching_axes(block, reduction);
    const std::optional<RatedGemm> choice = axes ? form_for_levels(draft, reduction) : std::nullopt;
    if (!axes || !choice) continue;

    std::vector<Draft> result{draft};
    Draft& next = result[0];
    const Axis& columns = choice->gemm.columns;
    MultiLevelTiler tiler(next, choice->gemm, choice->tiling);
    const Symbol site = tiler.tile_outer_levels(reader, *axes);
    store_along(next, reduction, columns);
    next.add(step::ComputeAt{reduction.name(), site});
    tiler.tile_inner_levels();
    const auto along = std::ranges::find(reduction.axes, columns.name, &Axis::name) - reduction.axes.begin();
    next.add(
        step::Vectorize{split(next, loop_name(reader, (*axes)[along]), choice->gemm.product.lanes).inner});
    next.scheduled.insert(reduction.name());
    return result;
  }
  return {};
}

}  // namespace lw::rules
