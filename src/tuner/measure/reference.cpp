#include "tuner/measure/reference.h"

#include <fmt/format.h>

#include <algorithm>
#include "compiler/ir/masks.h"
#include "compiler/schedule/rings.h"

namespace lw::measure {
namespace {

/// Plain loops get through these in a few milliseconds.
constexpr double kFewPoints = 4e6;
/// Enough independent accumulators to hide the latency of an addition.
constexpr int64_t kElementsAtOnce = 8;

constexpr int64_t kThreadsInBlock = 64;

/// A long recurrence would not fit in memory with all its steps.
Schedule rings_for(const Computation& computation) {
  Schedule schedule;
  const LoopTree tree(computation);
  for (const Stage& stage : computation.stages) {
    if (!stage.is_recurrence() || points_of(stage.axes) <= kFewPoints) continue;
    const std::optional<size_t> time = time_axis_of(tree, stage.name());
    if (const std::optional<RingNeeds> needs = time ? ring_needs(tree, stage.name(), *time) : std::nullopt)
      schedule.emplace_back(step::Fold{stage.name(), needs->dimension, needs->safe_size()});
  }
  return schedule;
}

Schedule thread_for_each_element(const Computation& computation, const Gpu& gpu) {
  Schedule schedule;
  for (const Stage& stage : computation.stages) {
    if (stage.axes.empty() || stage.is_recurrence() || points_of(stage.axes) == 0) continue;
    std::vector<Symbol> loops;
    loops.reserve(stage.axes.size());
    for (const Axis& axis : stage.axes) loops.push_back(stage.name().dot(axis.name.str()));
    const Symbol all = loops.front();
    if (loops.size() > 1) schedule.emplace_back(step::Fuse{loops, all});
    schedule.emplace_back(
        step::Split{all, std::min(kThreadsInBlock, gpu.max_threads), all, all.dot("thread")});
    schedule.emplace_back(step::BindBlocks{{all}});
    schedule.emplace_back(step::BindThreads{{all.dot("thread")}});
  }
  return schedule;
}

}  // namespace

Schedule reference_schedule(const Computation& computation, const Target& target) {
  Schedule schedule = rings_for(computation);
  if (target.gpu) {
    std::ranges::move(thread_for_each_element(computation, *target.gpu), std::back_inserter(schedule));
    return schedule;
  }
  for (const Stage& stage : computation.stages) {
    if (!stage.reduction || stage.axes.empty() || stage.is_recurrence() || is_sparse(stage) ||
        points_of(stage.all_axes()) <= kFewPoints)
      continue;
    const auto loop_of = [&](const Axis& axis) {
      return Symbol(fmt::format("{}.{}", stage.name(), axis.name));
    };
    const auto jammed = std::find_if(stage.axes.rbegin(), stage.axes.rend(),
                                     [](const Axis& axis) { return axis.extent >= kElementsAtOnce; });
    if (jammed != stage.axes.rend())
      schedule.emplace_back(step::UnrollAndJam{loop_of(*jammed), kElementsAtOnce});
    step::Parallel parallel;
    for (const Axis& axis : stage.axes) parallel.loops.push_back(loop_of(axis));
    schedule.emplace_back(std::move(parallel));
  }
  return schedule;
}

}  // namespace lw::measure
