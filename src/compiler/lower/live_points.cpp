#include "compiler/lower/live_points.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "compiler/schedule/region.h"

namespace lw::lower {
namespace {

/// At most the least value that an index takes while the loops of `path` from `depth` on run.
Expr least_in_tile(const Expr& index, const Path& path, size_t depth) {
  const Linear sum = Linear::of(simplify(index, ranges_of(path)));
  Linear rest{.constant = sum.constant};
  Expr least = 0;
  for (const auto& [atom, scale] : sum.terms) {
    if (atom.op() != Op::Mod || scale < 0) {
      rest.add_term(atom, scale);
      continue;
    }
    // Counted back from the tile's end, this is negative if the tile runs over into the next row.
    const Span dividend = span_of(atom.arg(0), kMaxElements, path, depth);
    least = least + (dividend.last % atom.arg(1) - (dividend.width - 1)) * scale;
  }
  return least + span_of(rest.expr(), kMaxElements, path, depth).first;
}

bool checks_indices(const Block& block) {
  const auto checks = [](const Expr& expr) { return contains(expr, Op::CheckIndex); };
  return std::ranges::any_of(block.stage.values, checks) || std::ranges::any_of(block.results, checks);
}

bool touches_unpadded(const LoopTree& tree, const Block& block) {
  const auto is_unpadded = [&](Symbol name) { return tree.tensor(name).unpadded.has_value(); };
  return std::ranges::any_of(block.stage.outputs, is_unpadded) ||
         std::ranges::any_of(block.loads(), is_unpadded, &Expr::name);
}

}  // namespace

LivePoints live_points(const LoopTree& tree, const PlacedBlock& placed) {
  const Block& block = *placed.block;
  LivePoints live;
  if (!block.stage.has_bounds() || is_known_at_load(tree, block.stage.name())) return live;
  // What lies beyond a bound could fail a check, or lie outside the caller's array.
  const bool may_overrun =
      !checks_indices(block) && !touches_unpadded(tree, block) && !block.stage.is_recurrence();
  const std::vector<Axis> axes = block.stage.all_axes();
  for (size_t d = 0; d < axes.size(); ++d) {
    const std::optional<Expr>& bound = axes[d].bound;
    if (!bound) continue;
    const bool reduces = d >= block.stage.axes.size();
    const auto is_outside_tile = [&](const Loop* loop) {
      if (loop->owner != block.stage.name() || !mentions(block.bindings[d], loop->var)) return true;
      if (reduces) return loop->kind != LoopKind::Vector;
      return !may_overrun || (loop->kind != LoopKind::Vector && loop->kind != LoopKind::Unrolled);
    };
    Path path = placed.path;
    const size_t tile_loops = std::ranges::stable_partition(path, is_outside_tile).size();
    const Expr& index = block.bindings[d];
    live.guards.push_back(*bound - 1 -
                          (tile_loops == 0 ? index : least_in_tile(index, path, path.size() - tile_loops)));
    if (reduces && tile_loops > 0) live.mask = live.mask.value_or(boolean(true)) && axes[d].var() < *bound;
  }
  return live;
}

}  // namespace lw::lower
