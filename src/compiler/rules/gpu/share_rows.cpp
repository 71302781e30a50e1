// Gives each row a block, whose threads share the row's totals.
//
//   for i, k: S[i] += X[i, k]           =>  blocks i:
//   for i, j: Y[i, j] = X[i, j] / S[i]        shared S = the threads' sum of X[i, :]
//                                             threads j: Y[i, j] = X[i, j] / S

#include <algorithm>
#include <cmath>

#include "compiler/ir/contraction.h"
#include "compiler/rules/access.h"
#include "compiler/rules/gpu/gpu_loops.h"
#include "compiler/rules/gpu/gpu_rules.h"

namespace lw::rules {
namespace {

constexpr int64_t kRowThreads = 256;
/// With more, one block leaves no room for another on its multiprocessor.
constexpr int64_t kShareOfSharedMemory = 4;

/// Whether a tensor is a reduction of this run that is not a product, or is made of one by maps.
bool is_total(const LoopTree& tree, Symbol tensor) {
  if (!is_computed_in_run(tree, tensor)) return false;
  const Stage& stage = tree.find_block(tensor).block->stage;
  if (stage.is_recurrence()) return false;
  if (stage.reduction) return !has_reuse(stage);
  return std::ranges::any_of(stage.loads(), [&](const Expr& load) { return is_total(tree, load.name()); });
}

/// The axes of the first total that the stage reads for several elements.
std::optional<std::vector<Axis>> rows_of(const Draft& draft, const Stage& stage,
                                         const std::vector<Axis>& axes) {
  for (const Expr& load : stage.loads()) {
    if (mentions(load, axes.back().name) || !is_total(draft.tree(), load.name())) continue;
    std::vector<Axis> rows = axes;
    std::erase_if(rows, [&](const Axis& axis) { return !mentions(load, axis.name); });
    return rows;
  }
  return std::nullopt;
}

/// The bytes of the shared stages of a launch.
double shared_bytes_in(const LoopTree& tree, const Loop* outermost) {
  double bytes = 0;
  for (const PlacedBlock& placed : tree.blocks()) {
    if (!placed.block->is_cooperative || placed.path.front() != outermost) continue;
    double elements = 1;
    for (const Loop* loop : std::span(placed.path).subspan(attach_depth(placed)))
      elements *= loop->reduces ? 1 : static_cast<double>(loop->extent);
    for (const Symbol output : placed.block->stage.outputs)
      bytes += elements * static_cast<double>(size_of(tree.tensor(output).type));
  }
  return bytes;
}

}  // namespace

std::vector<Draft> give_rows_blocks(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  if (stage.reduction || real_axes(stage.axes).empty() || is_known_at_load(draft.tree(), stage.name()))
    return {};
  const std::vector<Axis> axes = axes_as_stored(draft, stage);
  const std::optional<std::vector<Axis>> rows = rows_of(draft, stage, axes);
  if (!rows) return {};
  const Gpu& gpu = *draft.target().gpu;
  const std::vector<Axis> columns = without(axes, *rows);
  const int64_t most = power_of_two_for(points_of(columns), gpu.warp, gpu.max_threads);
  const int64_t suggested = power_of_two_for(
      points_of(columns) / 4, gpu.warp,
      std::min(most, points_of(*rows) < static_cast<double>(gpu.multiprocessors) ? most : kRowThreads));

  Draft next = draft;
  order_loops(next, stage, {*rows, columns});
  const Expr threads =
      next.hole({HoleRole::Kind::Parallel, stage.name()}, "threads", doublings(gpu.warp, most), suggested);
  const Halves dealt = split(next, fuse_axes(next, stage, columns, "columns"), threads);
  next.add(step::Reorder{{dealt.inner, dealt.outer}});
  if (!rows->empty()) next.add(step::BindBlocks{loop_names(stage, *rows)});
  next.add(step::BindThreads{{dealt.inner}});
  next.compute_sites[stage.name()] = {{Level::Tile, {{dealt.inner}}}};
  next.estimated_cycles += cycles::launch_cycles(
      plain_work(stage, points_of(*rows) * static_cast<double>(suggested), suggested, true), gpu);
  return {next};
}

std::vector<Draft> share_in_block(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const auto is_of_run = [&](Symbol name) { return is_computed_in_run(draft.tree(), name); };
  if (!std::ranges::all_of(stage.outputs, is_of_run) || has_reuse(stage) ||
      draft.has_hint(stage.name(), Hint::Kind::Root))
    return {};
  // `cooperate` would regroup it.
  if (stage.reduction && stage.reduction->combiner.builtin() && !may_regroup(stage)) return {};
  const std::vector<PlacedBlock> readers = draft.tree().readers_of(stage);
  if (readers.empty() || readers.front().path.empty()) return {};
  const Symbol root = readers.front().path.front()->owner;
  const auto compute_sites = draft.compute_sites.find(root);
  if (compute_sites == draft.compute_sites.end()) return {};

  Draft next = draft;
  if (!next.try_add(step::ComputeShared{stage.name(), compute_sites->second.at(Level::Tile).front().loop}))
    return {};
  const Gpu& gpu = *draft.target().gpu;
  const PlacedBlock placed = next.tree().find_block(stage.name());
  const PlacedBlock host = next.tree().find_block(root);
  const auto blocks = static_cast<double>(own_extent(host, LoopKind::Blocks));
  const int64_t threads = own_extent(host, LoopKind::Threads);
  const double points =
      points_on({placed.path.begin() + static_cast<std::ptrdiff_t>(attach_depth(placed)), placed.path.end()});
  const double room = static_cast<double>(gpu.max_shared_bytes) / kShareOfSharedMemory;
  if (blocks * points > points_of(stage.all_axes()) ||
      shared_bytes_in(next.tree(), placed.path.front()) > room)
    return {};
  next.add(step::Cooperate{stage.name()});

  // Steps that must keep their order are left to one thread.
  const bool is_ordered = stage.reduction && !stage.reduction->combiner.builtin();
  const double working = is_ordered ? std::min(points_of(stage.axes), blocks * static_cast<double>(threads))
                                    : blocks * static_cast<double>(threads);
  cycles::LaunchWork work =
      plain_work(stage, working, static_cast<int64_t>(std::ceil(working / blocks)), true);
  if (stage.reduction) cycles::add_combining(work, 1, work.threads);
  next.estimated_cycles += cycles::launch_cycles(work, gpu) - cycles::kLaunchCycles;
  return {next};
}

}  // namespace lw::rules
