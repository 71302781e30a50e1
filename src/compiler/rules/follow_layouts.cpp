// Stores each temporary in the order of what it reads, so that computing it transposes nothing.
//
//   X[c, y, x] is stored as y, x, c         =>  X is stored as y, x, c
//   P[c, y, x] = pad(X), stored as c, y, x      P is stored as y, x, c

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/stream_plan.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

/// Stores a product with constant weights so that the one axis that only they have lies innermost.
void store_columns_last(Draft& draft, const Stage& stage) {
  std::vector<size_t> order = draft.tree().storage.at(stage.name()).order;
  const auto is_row = [&](size_t d) {
    return stage.axes[d].extent == 1 || std::ranges::any_of(stage.loads(), [&](const Expr& load) {
             return !is_known_at_load(draft.tree(), load.name()) && mentions(load, stage.axes[d].name);
           });
  };
  if (!is_row(order.back()) || std::ranges::stable_partition(order, is_row).size() != 1) return;
  draft.add(step::Layout{stage.name(), {order.begin(), order.end()}});
}

/// Gives each of a few channels a plane of its own, so that vectors can run along the pixels.
void store_in_planes(Draft& draft, const Stage& stage) {
  const std::vector<Axis> real = real_axes(stage.axes);
  if (real.size() < 2 || !is_narrow(real.back(), draft.lanes(stage)) ||
      real[real.size() - 2].extent <= real.back().extent)
    return;
  std::vector<Axis> order = without(stage.axes, {real.back()});
  order.insert(order.begin(), real.back());
  store_in_order(draft, stage, order);
}

}  // namespace

void follow_layouts(Draft& draft) {
  for (const auto& [block, path] : draft.tree().blocks()) {
    const Stage& stage = block->stage;
    const auto is_temporary = [&](Symbol name) { return draft.tree().storage.contains(name); };
    const std::optional<Expr> source = largest_load(draft.tree(), view_of(draft.tree(), *block).stage);
    if (stage.is_recurrence() || !std::ranges::all_of(stage.outputs, is_temporary)) continue;
    if (has_reuse(stage)) {
      if (!draft.has_loop_hints(stage)) store_columns_last(draft, stage);
      continue;
    }
    if (stage.reduction && draft.target().gpu) continue;
    // A source that is repeated along an axis says nothing of where that axis belongs.
    const std::vector<Axis> real = real_axes(stage.axes);
    const auto moves = [&](const Axis& axis) {
      return source && stride_along(draft.tree(), *source, axis).value_or(0) != 0;
    };
    if (source && std::ranges::all_of(real, moves)) {
      store_in_order(draft, stage, in_memory_order(draft.tree(), *source, stage.axes));
    } else if (!draft.target().gpu && is_computed_in_run(draft.tree(), stage.name())) {
      store_in_planes(draft, stage);
    }
  }
}

}  // namespace lw::rules
