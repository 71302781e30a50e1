#include "compiler/rules/gpu/gpu_loops.h"

#include <algorithm>
#include <cmath>

#include "compiler/rules/access.h"

namespace lw::rules {

bool may_regroup(const Stage& stage) { return stage.reduction && stage.reduction->combiner.builtin(); }

std::vector<Axis> axes_as_stored(const Draft& draft, const Stage& stage) {
  return in_memory_order(draft.tree(), written_element(draft.tree(), stage), stage.axes);
}

void order_loops(Draft& draft, const Stage& stage, std::initializer_list<std::vector<Axis>> lists) {
  std::vector<Symbol> loops;
  for (const std::vector<Axis>& axes : lists)
    std::ranges::copy(loop_names(stage, axes), std::back_inserter(loops));
  if (loops.size() > 1 && loops != loop_names(stage, stage.all_axes())) draft.add(step::Reorder{loops});
}

Symbol fuse_axes(Draft& draft, const Stage& stage, const std::vector<Axis>& axes, std::string_view name) {
  if (axes.size() == 1) return loop_name(stage, axes.front());
  // No axis has a name with a dot.
  const Symbol fused = stage.name().dot("all").dot(name);
  draft.add(step::Fuse{loop_names(stage, axes), fused});
  return fused;
}

std::vector<int64_t> doublings(int64_t least, int64_t most) {
  std::vector<int64_t> values;
  for (int64_t value = least; value <= most; value *= 2) values.push_back(value);
  return values;
}

int64_t power_of_two_for(double count, int64_t least, int64_t most) {
  int64_t power = std::min(least, most);
  while (static_cast<double>(power) < count && 2 * power <= most) power *= 2;
  return power;
}

bool reads_along(const Draft& draft, const Stage& stage, const Axis& axis) {
  const std::optional<Expr> source = largest_load(draft.tree(), stage);
  return source && stride_along(draft.tree(), *source, axis) == 1;
}

cycles::LaunchWork plain_work(const Stage& stage, double threads, int64_t threads_in_block, bool coalesced) {
  constexpr double kLoadsInFlight = 4;
  constexpr double kScatteredCost = 8;
  const double in_block = std::min(static_cast<double>(threads_in_block), threads);
  const double points = std::ceil(points_of(stage.all_axes()) / threads);
  const auto loads = static_cast<double>(stage.loads().size());
  return {
      .blocks = std::ceil(threads / in_block),
      .threads = in_block,
      .instructions = points * (operation_cost(stage.values) + (loads * cycles::kInstructionsPerFetch / 2)),
      .stalls = 1 + std::ceil(points / kLoadsInFlight),
      .moved_bytes = in_block * points * sizeof(float) * (coalesced ? 1 : kScatteredCost)};
}

Stage factor_into(Draft& draft, const Stage& stage, const Axis& axis, const Expr& parts, Symbol partial) {
  std::vector<int64_t> order{0};
  for (const Axis& stored : axes_as_stored(draft, stage))
    order.push_back(1 + (std::ranges::find(stage.axes, stored.name, &Axis::name) - stage.axes.begin()));
  draft.add(step::Rfactor{loop_name(stage, axis), parts, partial});
  if (!std::ranges::is_sorted(order)) draft.add(step::Layout{partial, {order.begin(), order.end()}});
  draft.hints.push_back({partial, Hint::Kind::Root});
  draft.revisits = true;
  return draft.tree().find_block(partial).block->stage;
}

}  // namespace lw::rules
