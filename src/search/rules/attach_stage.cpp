#include <algorithm>

#include "search/rules/access.h"
#include "search/rules/plain_loops.h"
#include "search/rules/rules.h"

namespace lw {
namespace {

// Remainders and halos may add this much to a stage's own work, or this share to its root's.
constexpr double kMaxRepeats = 1.35;
constexpr double kMaxShareOfRoot = 0.1;

/// The points that a stage would compute if it were placed at a loop.
std::optional<double> work_at(Draft draft, Symbol stage, Symbol loop) {
  if (!draft.try_add(step::ComputeAt{stage, loop})) return std::nullopt;
  double points = 1;
  for (const Loop* around : draft.tree().find_block(stage).path)
    points *= static_cast<double>(around->extent);
  return points;
}

/// Whether some element is read for several points of the stage, which tiles of its own would exploit.
bool has_reuse(const Stage& stage) {
  return stage.reduction && std::ranges::count_if(stage.loads(), [&](const Expr& load) {
                              const auto omits = [&](const Axis& axis) { return !mentions(load, axis.name); };
                              return std::ranges::any_of(real_axes(stage.axes), omits);
                            }) > 1;
}

}  // namespace

std::vector<Draft> attach_stage(const Draft& draft, const Block& block) {
  const LoopTree& tree = draft.tree();
  const Stage& stage = block.stage;
  const std::vector<PlacedBlock> readers = tree.readers_of(stage);
  if (readers.empty() || readers[0].path.empty() || has_reuse(stage) || is_known_at_load(tree, stage.name()))
    return {};
  const Symbol root = readers[0].path[0]->owner;
  const auto homes = draft.homes.find(root);
  if (homes == draft.homes.end()) return {};

  const double points = points_of(stage.all_axes());
  const double root_points = points_of(tree.find_block(root).block->stage.all_axes());
  const double allowed =
      std::max(kMaxRepeats * points, kMaxShareOfRoot * root_points / (1 + operation_cost(stage.values)));
  for (const std::vector<Home>& place : homes->second) {
    const auto in_use =
        std::ranges::find_if(place, [&](const Home& home) { return draft.suggests(home.when); });
    const std::optional<double> work = work_at(draft, stage.name(), in_use->loop);
    if (!work || *work > allowed) continue;

    std::vector<Draft> result{draft};
    for (const auto& [loop, when] : place) result[0].add(step::ComputeAt{stage.name(), loop}, when);
    vectorize_in_memory_order(result[0], stage);
    return result;
  }
  return {};
}

}  // namespace lw
