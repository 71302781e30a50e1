// Computes a producer inside its reader's loops, so that its values are still in the cache when they are
// read.
//
//   for y, x: P[y, x] = ...                    =>  for y:
//   for y, x: R[y, x] = P[y, x] + P[y, x + 1]        for x: P[x] = ...
//                                                    for x: R[y, x] = P[x] + P[x + 1]

#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

// Remainders and halos may add this much to a stage's own work, or this share to its root's.
constexpr double kMaxRepeats = 1.35;
constexpr double kMaxShareOfRoot = 0.1;
// The search may try places that repeat this much more.
constexpr double kRepeatsWorthTrying = 4;

using Place = std::vector<ComputeSite>;

/// The points that a stage would compute if it were placed at a loop.
std::optional<double> work_at(Draft draft, Symbol stage, Symbol loop) {
  if (!draft.try_add(step::ComputeAt{stage, loop})) return std::nullopt;
  return points_on(draft.tree().find_block(stage).path);
}

/// Only such a stage can move without taking others along.
bool reads_no_stage(const LoopTree& tree, const Stage& stage) {
  return std::ranges::none_of(stage.loads(),
                              [&](const Expr& load) { return is_computed_in_run(tree, load.name()); });
}

/// The location after the last of `places` is the root.
void place_stage(Draft& draft, const Stage& stage, const std::vector<Place>& places, const Expr& location) {
  for (size_t i = 0; i < places.size(); ++i) {
    for (const auto& [loop, when] : places[i])
      draft.add(step::ComputeAt{stage.name(), loop}, equal(location, i + 1) && when);
  }
  std::vector<Symbol> outer = vectorize_in_memory_order(draft, stage);
  if (outer.size() > 1) outer.pop_back();
  const double cycles =
      points_of(stage.all_axes()) / static_cast<double>(draft.lanes(stage.values[0].type()));
  if (!outer.empty() && location.op() == Op::Var && cycles::chunks_for(draft.target(), cycles) > 1) {
    draft.add(step::Parallel{outer}, location > places.size());
  }
}

}  // namespace

std::vector<Draft> attach_stage(const Draft& draft, const Block& block) {
  const LoopTree& tree = draft.tree();
  const Stage& stage = block.stage;
  const std::vector<PlacedBlock> readers = tree.readers_of(stage);
  if (readers.empty() || readers[0].path.empty() || draft.has_hint(stage.name(), Hint::Kind::Root) ||
      has_reuse(stage) || is_known_at_load(tree, stage.name()))
    return {};
  // A tile of a product reads one of a transform's results for many rows, but they are made together.
  const Stage& reader = readers[0].block->stage;
  if (draft.is_transform(stage) && reader.reduction && !draft.is_transform(reader)) return {};
  const Symbol root = readers[0].path[0]->owner;
  const auto compute_sites = draft.compute_sites.find(root);
  if (compute_sites == draft.compute_sites.end()) return {};

  const double points = points_of(stage.all_axes());
  const double root_points = points_of(tree.find_block(root).block->stage.all_axes());
  const double allowed =
      std::max(kMaxRepeats * points, kMaxShareOfRoot * root_points / (1 + operation_cost(stage.values)));
  const bool may_move = reads_no_stage(tree, stage);
  std::vector<Place> places;
  std::optional<int64_t> suggested;
  for (const Place& place : compute_sites->second) {
    const auto in_use =
        std::ranges::find_if(place, [&](const ComputeSite& site) { return draft.suggests(site.when); });
    const std::optional<double> work = work_at(draft, stage.name(), in_use->loop);
    if (!work || *work > kRepeatsWorthTrying * allowed) continue;
    places.push_back(place);
    if (!suggested && *work <= allowed) suggested = std::ssize(places);
    if (suggested && !may_move) break;
  }
  if (!suggested) return {};

  std::vector<Draft> result{draft};
  const std::vector<int64_t> locations = up_to(may_move ? std::ssize(places) + 1 : 0);
  place_stage(result[0], stage, places,
              result[0].hole({HoleRole::Kind::Location, stage.name()}, "location", locations, *suggested));
  return result;
}

}  // namespace lw::rules
