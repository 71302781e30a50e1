#include <algorithm>

#include "search/rules/access.h"
#include "search/rules/plain_loops.h"
#include "search/rules/rules.h"

namespace lw {

void follow_layouts(Draft& draft) {
  for (const auto& [block, path] : draft.tree().blocks()) {
    const Stage& stage = block->stage;
    const auto is_temporary = [&](Symbol name) { return draft.tree().storage.contains(name); };
    const std::optional<Expr> source = largest_load(draft.tree(), stage);
    if (!source || stage.reduction || stage.is_recurrence() ||
        !std::ranges::all_of(stage.outputs, is_temporary))
      continue;
    // A source that is repeated along an axis says nothing of where that axis belongs.
    const std::vector<Axis> real = real_axes(stage.axes);
    const auto moves = [&](const Axis& axis) {
      return stride_along(draft.tree(), *source, axis).value_or(0) != 0;
    };
    if (std::ranges::all_of(real, moves)) store_in_order_of(draft, stage, *source);
  }
}

}  // namespace lw
