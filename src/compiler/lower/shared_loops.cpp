#include "compiler/lower/shared_loops.h"
#include <algorithm>
#include "compiler/ir/simplify.h"
#include "compiler/lower/live_points.h"

namespace lw::lower {
namespace {

/// The block's guards, each at the most that the loops inside `loop` can make it.
std::vector<Expr> guards_at(const LoopTree& tree, const PlacedBlock& placed, const Loop& loop) {
  std::vector<Expr> guards = placed.block->guards;
  std::ranges::copy(live_points(tree, placed).guards, std::back_inserter(guards));
  const Ranges ranges = ranges_of(placed.path);
  for (Expr& guard : guards) {
    Linear outer = Linear::of(simplify(guard, ranges));
    Linear inner;
    for (auto each = std::ranges::find(placed.path, &loop) + 1; each != placed.path.end(); ++each)
      inner.add(outer.take_terms_with((*each)->var));
    guard = outer.add({.constant = ranges.of(inner).hi}).expr();
  }
  return guards;
}

}  // namespace

std::vector<Expr> guards_of_shared_loop(const LoopTree& tree, const Loop& loop) {
  std::optional<std::vector<Expr>> common;
  for (const PlacedBlock& placed : tree.blocks()) {
    if (!placed.block->is_merged || std::ranges::count(placed.path, &loop) == 0) continue;
    const std::vector<Expr> own = guards_at(tree, placed, loop);
    if (!common) common = own;
    std::erase_if(*common, [&](const Expr& guard) { return std::ranges::count(own, guard) == 0; });
  }
  return common.value_or(std::vector<Expr>());
}

Sweep sweep_of(const LoopTree& tree, const Loop& loop) {
  if (loop.reduces || loop.extent <= 1 || (loop.kind != LoopKind::Serial && loop.kind != LoopKind::Vector))
    return Sweep::No;
  const auto is_of_tile = [](const Loop* inner) {
    return !inner->reduces &&
           (inner->extent <= 1 || inner->kind == LoopKind::Unrolled || inner->kind == LoopKind::Vector);
  };
  bool has_recurrence = false;
  for (const PlacedBlock& placed : tree.blocks()) {
    const auto here = std::ranges::find(placed.path, &loop);
    if (here == placed.path.end()) continue;
    if (has_long_vector(placed)) return placed.path.back() == &loop ? Sweep::InVectors : Sweep::No;
    if (!std::all_of(here + 1, placed.path.end(), is_of_tile)) return Sweep::No;
    has_recurrence = has_recurrence || placed.block->stage.is_recurrence();
  }
  return has_recurrence && loop.kind == LoopKind::Serial ? Sweep::Serial : Sweep::No;
}

}  // namespace lw::lower
