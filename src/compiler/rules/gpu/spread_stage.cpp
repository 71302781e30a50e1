// Gives each element, or each small vector, a thread of its own.
//
//   for i: Y[i] = f(X[i])  =>  blocks b, threads t < 256:
//                                Y[256 b + t] = f(X[256 b + t])

#include <algorithm>

#include "compiler/ir/masks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/gpu/gpu_loops.h"
#include "compiler/rules/gpu/gpu_rules.h"
#include "compiler/rules/recurrences/recurrence_rules.h"

namespace lw::rules {
namespace {

constexpr int64_t kUsualThreads = 128;
/// With fewer threads than this for each multiprocessor, more threads are worth more than wider loads.
constexpr double kThreadsToFill = 256;

/// Splits a loop into blocks and their threads.
void bind_loop(Draft& draft, Symbol loop, const Expr& threads) {
  const Halves halves = split(draft, loop, threads);
  draft.add(step::BindBlocks{{halves.outer}});
  draft.add(step::BindThreads{{halves.inner}});
}

}  // namespace

std::vector<Draft> spread_recurrence(const Draft& draft, const Block& block) {
  const std::optional<RecurrenceGroup> group = group_ending_at(draft, block.stage.name());
  if (!group) return {};
  Draft next = draft;
  std::vector<Symbol> sequences = merge_parts(next, *group, std::vector<Expr>(group->independent.size(), 1));
  fold_storage(next, *group, false);
  if (sequences.size() > 1) next.add(step::Fuse{sequences, sequences.front()});
  if (!sequences.empty())
    bind_loop(next, sequences.front(), std::min(draft.target().gpu->warp, draft.target().gpu->max_threads));
  for (const Symbol stage : group->stages()) next.scheduled.insert(stage);
  return {next};
}

std::vector<Draft> spread_sparse(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  if (!is_sparse(stage)) return {};
  Draft next = draft;
  if (!stage.axes.empty())
    bind_loop(next, fuse_axes(next, stage, stage.axes, "points"),
              std::min(kUsualThreads, draft.target().gpu->max_threads));
  return {next};
}

std::vector<Draft> spread_stage(const Draft& draft, const Block& block) {
  using enum HoleRole::Kind;
  const Stage& stage = block.stage;
  const Gpu& gpu = *draft.target().gpu;
  const std::vector<Axis> axes = axes_as_stored(draft, stage);
  const double results = points_of(axes);
  const bool is_coalesced = axes.empty() || !stage.reduction || reads_along(draft, stage, axes.back());
  const bool has_vectors = !axes.empty() && reads_along(draft, stage, axes.back());
  // What runs once is not worth any holes.
  const bool runs_once = is_known_at_load(draft.tree(), stage.name());
  const int64_t threads = std::min(kUsualThreads, gpu.max_threads);

  Draft next = draft;
  std::vector<int64_t> widths = doublings(1, has_vectors && !runs_once ? kVectorElements : 1);
  std::erase_if(widths, [&](int64_t width) { return width > 1 && axes.back().extent % width != 0; });
  int64_t width = widths.back();
  while (width > 1 && results < kThreadsToFill * static_cast<double>(width * gpu.multiprocessors)) width /= 2;
  if (!runs_once)
    next.estimated_cycles += cycles::launch_cycles(plain_work(stage, results, threads, is_coalesced), gpu);
  if (axes.empty()) return {next};

  order_loops(next, stage, {axes, reduction_axes(stage)});
  std::vector<Symbol> steps = loop_names(stage, reduction_axes(stage));
  if (!steps.empty() && points_of(reduction_axes(stage)) <= kFewSteps) next.add(step::Unroll{steps});
  if (widths.size() > 1) {
    const Symbol last = loop_name(stage, axes.back());
    steps.push_back(last.dot("lane"));
    next.add(
        step::Split{last, next.hole({Vector, stage.name()}, "width", widths, width), last, steps.back()});
    if (steps.size() > 1) next.add(step::Reorder{steps});
    next.add(step::Vectorize{steps.back()});
  }
  const int64_t most = power_of_two_for(results, gpu.warp, std::min(gpu.max_threads, 4 * threads));
  bind_loop(next, fuse_axes(next, stage, axes, "points"),
            runs_once ? threads
                      : next.hole({Parallel, stage.name()}, "threads", doublings(2 * gpu.warp, most),
                                  std::min(threads, most)));
  return {next};
}

}  // namespace lw::rules
