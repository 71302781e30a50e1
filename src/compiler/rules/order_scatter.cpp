#include <algorithm>

#include "search/rules/access.h"
#include "search/rules/plain_loops.h"
#include "search/rules/rules.h"

namespace lw {

std::vector<Draft> order_scatter(const Draft& draft, const Block& block) {
  constexpr int64_t kVectorsInStep = 4;
  const Stage& stage = block.stage;
  const std::vector<Axis> scattered = scattered_axes(stage);
  if (scattered.empty() || draft.has_loop_hints(stage)) return {};
  // Each point of `batch` has indices of its own, and each update is a slice over `slice`.
  std::vector<Axis> batch = without(stage.axes, scattered);
  std::erase_if(batch, [&](const Axis& axis) { return !mentions(stage.values.front().arg(0), axis.name); });
  const std::vector<Axis> slice = without(without(stage.axes, scattered), batch);

  Draft next = draft;
  step::Reorder order;
  for (const std::vector<Axis>& axes : {batch, reduction_axes(stage), scattered, slice})
    std::ranges::copy(loop_names(stage, axes), std::back_inserter(order.loops));
  next.add(order);
  if (!slice.empty()) {
    const int64_t width = kVectorsInStep * draft.lanes(stage.values.front().type());
    next.add(step::Vectorize{split(next, order.loops.back(), width).inner});
  }
  const double cycles = points_of(stage.axes) + points_of(without(stage.all_axes(), scattered));
  distribute(next, stage.name(), loop_names(stage, batch), chunks_for(draft.target(), cycles));
  next.estimated_cycles += cycles;
  return {next};
}

}  // namespace lw
