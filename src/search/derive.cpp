#include "search/derive.h"

#include <algorithm>
#include <array>

#include "search/rules/rules.h"

namespace lw {
namespace {

// Each stage can multiply the drafts; only the most promising go on.
constexpr size_t kMaxSketches = 4;

/// The first rule whose condition holds takes the stage. The last takes any.
constexpr std::array<Rule, 7> kRules{inline_stage,   skip_stage,         attach_stage, tile_window,
                                     tile_reduction, tile_transposition, stream_stage};

std::optional<Block> find_stage(const Draft& draft, Symbol name) {
  for (const auto& [block, path] : draft.tree().blocks()) {
    if (block->stage.name() == name) return *block;
  }
  return std::nullopt;
}

std::vector<Draft> schedule_stage(const Draft& draft, Symbol name) {
  const std::optional<Block> block = find_stage(draft, name);
  if (!block) return {draft};
  std::vector<Draft> drafts;
  for (const auto* rule = kRules.begin(); drafts.empty(); ++rule) drafts = (*rule)(draft, *block);
  for (Draft& next : drafts) next.scheduled.insert(name);
  return drafts;
}

}  // namespace

std::vector<DerivedSketch> derive_sketches(const Computation& computation, const Target& target) {
  // Readers come before their producers, whose loops and storage depend on theirs.
  std::vector<Symbol> stages;
  for (const Stage& stage : computation.stages) stages.insert(stages.begin(), stage.name());

  // Inlining goes first, so that the other rules see all that a stage reads.
  std::vector<Draft> drafts{Draft(computation, target)};
  for (const Symbol name : stages) {
    std::vector<Draft> inlined = inline_stage(drafts[0], *drafts[0].tree().find_block(name).block);
    if (!inlined.empty()) drafts = std::move(inlined);
  }
  follow_layouts(drafts[0]);

  for (const Symbol name : stages) {
    std::vector<Draft> next;
    for (const Draft& draft : drafts)
      std::ranges::move(schedule_stage(draft, name), std::back_inserter(next));
    std::ranges::stable_sort(next, {}, &Draft::estimated_cycles);
    while (next.size() > kMaxSketches) next.pop_back();
    drafts = std::move(next);
  }

  std::vector<DerivedSketch> sketches;
  sketches.reserve(drafts.size());
  for (const Draft& draft : drafts) sketches.push_back(draft.finish());
  return sketches;
}

Schedule default_schedule(const Computation& computation, const Target& target) {
  const DerivedSketch first = derive_sketches(computation, target).front();
  return first.sketch.fill(first.suggested);
}

}  // namespace lw
