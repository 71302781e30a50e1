// Stores each temporary in the order of what it reads, so that computing it transposes nothing.
//
//   X[c, y, x] is stored as y, x, c         =>  X is stored as y, x, c
//   P[c, y, x] = pad(X), stored as c, y, x      P is stored as y, x, c

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/plain_loops.h"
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

}  // namespace

void follow_layouts(Draft& draft) {
  for (const auto& [block, path] : draft.tree().blocks()) {
    const Stage& stage = block->stage;
    const auto is_temporary = [&](Symbol name) { return draft.tree().storage.contains(name); };
    const std::optional<Expr> source = largest_load(draft.tree(), stage);
    if (!source || stage.is_recurrence() || !std::ranges::all_of(stage.outputs, is_temporary)) continue;
    if (has_reuse(stage) && !draft.has_loop_hints(stage)) store_columns_last(draft, stage);
    if (stage.reduction) continue;
    // A source that is repeated along an axis says nothing of where that axis belongs.
    const std::vector<Axis> real = real_axes(stage.axes);
    const auto moves = [&](const Axis& axis) {
      return stride_along(draft.tree(), *source, axis).value_or(0) != 0;
    };
    if (std::ranges::all_of(real, moves)) store_in_order_of(draft, stage, *source);
  }
}

}  // namespace lw::rules
