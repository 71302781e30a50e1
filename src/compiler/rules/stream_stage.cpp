// The schedule for a stage that no other rule takes: memory order, threads outermost, vectors innermost.
//
//   for y, x: Y[y, x] = f(X[y, x])  =>  parallel chunk of rows:
//                                         for y in chunk, x by 32:
//                                           Y[y, x : x + 32] = f(X[y, x : x + 32])

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// Threads lengthen the compilation, which a stage that runs once repays from about here.
constexpr double kLargeAtLoad = 1 << 18;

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
  // What runs once is not worth any holes.
  const bool runs_once = is_known_at_load(draft.tree(), name);
  const std::vector<Symbol> outer =
      vectorize_in_memory_order(next, block.stage, runs_once ? Width::Fixed : Width::Tuned);
  if (runs_once) {
    if (outer.size() > 1 && points_of(block.stage.all_axes()) > kLargeAtLoad) {
      next.add(step::Parallel{{outer.begin(), outer.end() - 1}});
    }
    return result;
  }

  const double cycles = cycles_with_producers(draft, block);
  const int64_t chunks = cycles::chunks_for(draft.target(), cycles);
  double steps = 1;
  for (const Symbol loop : outer) steps *= static_cast<double>(next.tree().path_to(loop).back()->extent);
  // Threads that get no step stand idle.
  next.estimated_cycles +=
      cycles * std::max(1.0, static_cast<double>(std::min<int64_t>(chunks, draft.target().threads)) / steps);
  for (const Symbol loop : distribute(next, name, outer, chunks)) {
    next.compute_sites[name].insert(next.compute_sites[name].begin(), {ComputeSite{loop}});
  }
  return result;
}

}  // namespace lw::rules
