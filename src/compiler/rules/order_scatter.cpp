// Puts a scatter's updates outermost. Lowering then visits only the element that each names (pin_loops.cpp).
//
//   for bin:                                     =>  for k:
//     for k: H[bin] += (bin == I[k] ? X[k] : 0)        for bin: H[bin] += (bin == I[k] ? X[k] : 0)

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"

namespace lw::rules {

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
  distribute(next, stage.name(), loop_names(stage, batch), cycles::chunks_for(draft.target(), cycles));
  next.estimated_cycles += cycles;
  return {next};
}

}  // namespace lw::rules
