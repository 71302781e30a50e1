#include <algorithm>

#include "search/rules/access.h"
#include "search/rules/plain_loops.h"
#include "search/rules/rules.h"

namespace lw {
namespace {

// With more results than this for each thread, they alone keep the threads busy.
constexpr double kMaxResultsPerThread = 16;

/// A number near `wanted` that divides `extent`, if there is one: the last part then needs no condition.
int64_t even_parts(int64_t extent, int64_t wanted, int64_t threads) {
  for (int64_t parts = wanted; parts >= threads; parts -= threads) {
    if (extent % parts == 0) return parts;
  }
  return wanted;
}

}  // namespace

std::vector<Draft> factor_reduction(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const Target& target = draft.target();
  const std::optional<Expr> source = largest_load(draft.tree(), stage);
  if (!stage.reduction || !stage.reduction->combiner.builtin() || !source || draft.has_loop_hints(stage) ||
      std::ranges::count(draft.rules, "rfactor") > 0 || is_known_at_load(draft.tree(), stage.name())) {
    return {};
  }
  const double results = points_of(stage.axes);
  const int64_t chunks =
      chunks_for(target, points_of(stage.all_axes()) / static_cast<double>(draft.lanes(source->type())));
  if (chunks == 1 || results > kMaxResultsPerThread * target.threads ||
      results > points_of(stage.reduction->axes)) {
    return {};
  }
  const std::vector<Axis> reduced = in_memory_order(draft.tree(), *source, stage.reduction->axes);
  const auto outermost =
      std::ranges::find_if(reduced, [&](const Axis& axis) { return axis.extent >= chunks; });
  if (outermost == reduced.end()) return {};

  std::vector<Draft> result{draft};
  Draft& next = result[0];
  const Symbol partial = next.fresh_tensor_name(stage.name().str() + "_parts");
  const int64_t parts = even_parts(outermost->extent, chunks, target.threads);
  if (!next.try_add(step::Rfactor{loop_name(stage, *outermost), parts, partial})) return {};
  next.hints.push_back({partial, Hint::Kind::Root});
  // The total is too little work for threads of its own.
  vectorize_in_memory_order(next, Stage(next.tree().find_block(stage.name()).block->stage));
  next.estimated_cycles += results * static_cast<double>(parts);
  return result;
}

}  // namespace lw
