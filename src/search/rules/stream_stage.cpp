#include <algorithm>

#include "search/rules/access.h"
#include "search/rules/plain_loops.h"
#include "search/rules/rules.h"

namespace lw {
namespace {

/// Counts the producers that are still to be placed too, since most will share this stage's chunks.
double cycles_with_producers(const Draft& draft, const Block& block) {
  double cycles = 0;
  for (const auto& [other, path] : draft.tree().blocks()) {
    const Stage& stage = other->stage;
    if (draft.scheduled.contains(stage.name())) continue;
    if (stage.name() != block.stage.name() && is_known_at_load(draft.tree(), stage.name())) continue;
    const double each_vector = operation_cost(stage.values) + static_cast<double>(stage.loads().size()) + 2;
    cycles +=
        points_of(stage.all_axes()) * each_vector / static_cast<double>(draft.lanes(stage.values[0].type()));
  }
  return cycles;
}

}  // namespace

std::vector<Draft> skip_stage(const Draft& draft, const Block& block) {
  if (!block.stage.is_recurrence() && points_of(block.stage.all_axes()) > 0) return {};
  return {draft};
}

std::vector<Draft> stream_stage(const Draft& draft, const Block& block) {
  std::vector<Draft> result{draft};
  Draft& next = result[0];
  const Symbol name = block.stage.name();
  const std::vector<Symbol> outer = vectorize_in_memory_order(next, block.stage);
  // What runs once is not worth any holes.
  if (is_known_at_load(draft.tree(), name)) return result;

  const double cycles = cycles_with_producers(draft, block);
  next.estimated_cycles += cycles;
  for (const Symbol loop : distribute(next, name, outer, chunks_for(draft.target(), cycles))) {
    next.homes[name].insert(next.homes[name].begin(), {Home{loop}});
  }
  return result;
}

}  // namespace lw
