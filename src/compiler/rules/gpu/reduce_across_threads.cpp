// Deals the steps of a long reduction out to the threads of a block.
//
//   for i, k: S[i] += X[i, k]  =>  blocks i, threads t < 256:
//                                    for k from t by 256: sum += X[i, k]
//                                    S[i] = the threads' sums, added up as a tree

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/rules/access.h"
#include "compiler/rules/gpu/gpu_loops.h"
#include "compiler/rules/gpu/gpu_rules.h"

namespace lw::rules {
namespace {

constexpr int64_t kReductionThreads = 256;
/// A part with fewer steps than this would not repay the launch that adds the parts up.
constexpr double kLeastStepsInPart = 2048;

bool can_deal_steps(const Draft& draft, const Stage& stage) {
  return may_regroup(stage) && !stage.is_recurrence() && points_of(reduction_axes(stage)) > kFewSteps &&
         !is_known_at_load(draft.tree(), stage.name());
}

std::vector<Axis> steps_as_read(const Draft& draft, const Stage& stage) {
  const std::optional<Expr> source = largest_load(draft.tree(), stage);
  return source ? in_memory_order(draft.tree(), *source, reduction_axes(stage)) : reduction_axes(stage);
}

/// The threads of a block: so many share the steps of each of so many results.
struct Team {
  int64_t partners = 1;
  int64_t results = 1;
  double cycles = HUGE_VAL;
};

Team best_team(const Stage& stage, const Gpu& gpu, const std::vector<int64_t>& partners,
               bool reads_along_steps) {
  // Fewer neighbours than this waste a part of each sector that they read.
  constexpr int64_t kCoalescing = 8;
  const double results = points_of(stage.axes);
  Team best;
  for (const int64_t count : partners) {
    for (const int64_t side_by_side :
         doublings(1, std::max<int64_t>(std::min(kReductionThreads, gpu.max_threads) / count, 1))) {
      if (side_by_side > 1 && static_cast<double>(side_by_side) >= 2 * results) continue;
      cycles::LaunchWork work = plain_work(stage, results * static_cast<double>(count), count * side_by_side,
                                           (reads_along_steps ? count : side_by_side) >= kCoalescing);
      cycles::add_combining(work, 1, static_cast<double>(count));
      if (const double cycles = cycles::launch_cycles(work, gpu); cycles < best.cycles)
        best = {count, side_by_side, cycles};
    }
  }
  return best;
}

}  // namespace

std::vector<Draft> factor_for_blocks(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  if (!can_deal_steps(draft, stage) || std::ranges::count(draft.rules, "gpu rfactor") > 0) return {};
  const Gpu& gpu = *draft.target().gpu;
  const Axis outermost = real_axes(steps_as_read(draft, stage)).front();
  const double blocks = std::ceil(
      points_of(stage.axes) /
      static_cast<double>(reads_along(draft, stage, steps_as_read(draft, stage).back()) ? 1 : gpu.warp));
  const double wanted = std::min(2 * static_cast<double>(gpu.multiprocessors) / blocks,
                                 points_of(reduction_axes(stage)) / kLeastStepsInPart);
  const auto parts =
      std::min(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(wanted))), outermost.extent);
  if (parts < 4) return {};
  Draft next = draft;
  factor_into(next, stage, outermost, parts, next.fresh_tensor_name(stage.name().str() + "_parts"));
  return {next};
}

std::vector<Draft> reduce_across_threads(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  if (!can_deal_steps(draft, stage)) return {};
  const Gpu& gpu = *draft.target().gpu;
  const std::vector<Axis> axes = axes_as_stored(draft, stage);
  const std::vector<Axis> steps = steps_as_read(draft, stage);
  const bool reads_along_steps = axes.empty() || reads_along(draft, stage, steps.back());
  const std::vector<int64_t> counts = doublings(2, power_of_two_for(points_of(steps), 2, gpu.max_threads));
  if (counts.empty()) return {};
  const Team team = best_team(stage, gpu, counts, reads_along_steps);

  Draft next = draft;
  next.estimated_cycles += team.cycles;
  const HoleRole role{HoleRole::Kind::Parallel, stage.name(), stage.name().dot("threads")};
  const Expr partners = next.hole(role, "partners", counts, team.partners);
  order_loops(next, stage, {axes, steps});
  const Halves dealt = split(next, fuse_axes(next, stage, steps, "steps"), partners);
  std::vector<Symbol> threads{dealt.inner};
  if (!axes.empty()) {
    const Expr results = next.hole(
        role, "results", doublings(1, power_of_two_for(points_of(axes), 1, 2 * gpu.warp)), team.results);
    next.require(partners * results <= gpu.max_threads);
    const Halves points = split(next, fuse_axes(next, stage, axes, "points"), results);
    next.add(step::BindBlocks{{points.outer}});
    // Neighbouring threads read neighbouring elements.
    threads.insert(reads_along_steps ? threads.begin() : threads.end(), points.inner);
  }
  step::Reorder order{threads};
  order.loops.push_back(dealt.outer);
  next.add(order);
  next.add(step::BindThreads{threads});
  return {next};
}

}  // namespace lw::rules
