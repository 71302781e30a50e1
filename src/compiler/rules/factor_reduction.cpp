// Cuts a long reduction into parts that threads can share: Halide's and TVM's rfactor.
//
//   for k < 4096: S += X[k]  =>  parallel p < 4:
//                                  for k < 1024: Parts[p] += X[1024 p + k]
//                                for p < 4: S += Parts[p]

#include <algorithm>

#include "compiler/cycles/chunks.h"
#include "compiler/cycles/memory.h"
#include "compiler/ir/contraction.h"
#include "compiler/ir/masks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/stream_plan.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// With more results than this for each thread, they alone keep the threads busy.
constexpr double kMaxResultsPerThread = 16;
// Adding up the parts, which one thread does, must stay a small share of the work.
constexpr double kMinPartLength = 64;

/// A number near `wanted` that divides `extent`, if there is one: the last part then needs no condition.
int64_t even_parts(int64_t extent, int64_t wanted, int64_t threads) {
  for (int64_t parts = wanted; parts >= threads; parts -= threads) {
    if (extent % parts == 0) return parts;
  }
  return wanted;
}

struct Cut {
  Axis axis;
  int64_t parts;
};

std::optional<Cut> cut_for_few_results(const Draft& draft, const Stage& stage, const Expr& source) {
  const Target& target = draft.target();
  // The results that a scatter chooses among cannot go to different threads.
  const std::vector<Axis> scattered = scattered_axes(stage);
  const double results = points_of(without(stage.axes, scattered));
  const double terms = results * points_of(reduction_axes(stage));
  const int64_t chunks =
      cycles::chunks_for(target, scattered.empty() ? terms / static_cast<double>(draft.lanes(stage)) : terms);
  if (chunks == 1 || results > kMaxResultsPerThread * target.threads ||
      points_of(stage.axes) > points_of(reduction_axes(stage)))
    return std::nullopt;
  for (const Axis& axis : in_memory_order(draft.tree(), source, reduction_axes(stage))) {
    if (axis.extent >= chunks) return Cut{axis, even_parts(axis.extent, chunks, target.threads)};
  }
  return std::nullopt;
}

/// Where a reduction runs down an input's outermost dimension, as a mean over an image's pixels does, each
/// thread can take the rows that it wrote itself. A share of the results would need a piece of everybody's
/// rows.
std::optional<Cut> cut_as_written(const Draft& draft, const Stage& stage, const Expr& source) {
  const std::vector<Axis> axes = in_memory_order(draft.tree(), source, real_axes(stage.all_axes()));
  if (axes.empty() || has_reuse(stage) || !scattered_axes(stage).empty() ||
      is_known_at_load(draft.tree(), source.name()))
    return std::nullopt;
  const Axis& outermost = axes.front();
  const double cycles = cycles::cycles_to_stream(points_of(axes) * size_of(source.type()), draft.target());
  const int64_t parts = std::min(
      {cycles::chunks_for(draft.target(), cycles), int64_t{draft.target().threads}, outermost.extent});
  if (parts == 1 || !without({outermost}, reduction_axes(stage)).empty() ||
      without({axes.back()}, reduction_axes(stage)).empty() ||
      points_of(reduction_axes(stage)) < kMinPartLength * static_cast<double>(parts))
    return std::nullopt;
  return Cut{outermost, parts};
}

}  // namespace

std::vector<Draft> factor_reduction(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const std::optional<Expr> source = largest_load(draft.tree(), stage);
  if (!stage.reduction || !stage.reduction->combiner.builtin() || !source || draft.has_loop_hints(stage) ||
      draft.fusion.partial_sums.contains(stage.name()) || is_known_at_load(draft.tree(), stage.name())) {
    return {};
  }
  std::optional<Cut> cut = cut_for_few_results(draft, stage, *source);
  if (!cut) cut = cut_as_written(draft, stage, *source);
  if (!cut) return {};

  std::vector<Draft> result{draft};
  Draft& next = result[0];
  const Symbol partial = next.fresh_tensor_name(stage.name().str() + "_parts");
  if (!next.try_add(step::Rfactor{loop_name(stage, cut->axis), cut->parts, partial})) return {};
  next.hints.push_back({partial, Hint::Kind::Root});
  next.fusion.partial_sums.insert(partial);
  // The total is too little work for threads of its own.
  stream_plainly(next, stage.name());
  next.fusion.placements.erase(stage.name());
  const double part_bytes = points_of(stage.axes) * size_of(stage.values[0].type());
  next.fusion.cycles += static_cast<double>(cut->parts) * part_bytes / draft.target().costs.handed_over_bytes;
  plan_groups(next);
  return result;
}

}  // namespace lw::rules
