#include "compiler/rules/derive.h"

#include <algorithm>

#include <ranges>
#include "compiler/ir/contraction.h"
#include "compiler/ir/typical_sizes.h"
#include "compiler/rules/gpu/gpu_rules.h"
#include "compiler/rules/leaves/leaf.h"
#include "compiler/rules/recurrences/recurrence_group.h"
#include "compiler/rules/rules.h"
#include "compiler/schedule/replay.h"
#include "support/base/error.h"

namespace lw::rules {
namespace {

struct Entry {
  Rule rule;
  /// Whether the rules after it are tried as well, even if it fits.
  bool goes_on = false;
};

/// A family of sketches. The first entry that fits takes a stage, and the last fits any.
struct Family {
  /// Runs over all stages first, so that the other rules see all that a stage reads.
  Rule inlining;
  std::vector<Entry> entries;
  /// Each stage can multiply the drafts; only the most promising go on.
  size_t most_drafts = 0;
  bool inlines_padding = false;
};

/// Tiles each group of stages, and gives each stage a leaf. The default schedule is of this family.
const Family& fused_tiles() {
  static const Family family{{"inline", inline_stage},
                             {{{"recurrence", schedule_recurrence}},
                              {{"skip", skip_stage}},
                              {{"sparse", schedule_sparse}},
                              {{"attach", place_producer}},
                              {{"rfactor", factor_reduction}, true},
                              {{"tile and fuse", tile_and_fuse}}},
                             5,
                             true};
  return family;
}

/// The same, but whether a map is inlined is left to a hole wherever that would repeat work.
const Family& fused_tiles_with_all_maps() {
  static const Family family{{"inline", inline_without_repeats}, fused_tiles().entries, 1};
  return family;
}

/// Ansor's: every axis is tiled on its own, and a reduction stays a stage beside its reader.
const Family& multi_level_tiles() {
  static const Family family{{"inline", inline_map},
                             {{{"recurrence", schedule_recurrence}},
                              {{"skip", skip_stage}},
                              {{"sparse", schedule_sparse}},
                              {{"multi-level with fusion", tile_with_fusion}},
                              {{"cache stage", add_cache_stage}, true},
                              {{"multi-level", tile_multi_level}},
                              {{"attach", place_producer}},
                              {{"tile and fuse", tile_and_fuse}}},
                             2};
  return family;
}

const Family& gpu_kernels() {
  static const Family family{{"inline", inline_on_gpu},
                             {{{"inline", inline_stage}},
                              {{"gpu recurrence", spread_recurrence}},
                              {{"skip", skip_stage}},
                              {{"gpu sparse", spread_sparse}},
                              {{"gpu shared", share_in_block}},
                              {{"gpu tile", tile_for_blocks}},
                              {{"gpu rows", give_rows_blocks}, true},
                              {{"gpu rfactor", factor_for_blocks}, true},
                              {{"gpu cross-thread", reduce_across_threads}, true},
                              {{"gpu spread", spread_stage}}},
                             4};
  return family;
}

const Family& default_family(const Target& target) { return target.gpu ? gpu_kernels() : fused_tiles(); }

const Rule& constant_folding() {
  static const Rule rule{"constant tensor", fold_constant_tensor};
  return rule;
}

/// Readers come before their producers, whose loops and storage depend on theirs.
const Block* next_stage(const Draft& draft) {
  const std::vector<PlacedBlock> blocks = draft.tree().blocks();
  const auto last = std::ranges::find_if(blocks.rbegin(), blocks.rend(), [&](const PlacedBlock& placed) {
    return !draft.scheduled.contains(placed.block->stage.name());
  });
  return last == blocks.rend() ? nullptr : last->block;
}

std::vector<Draft> apply_rule(const Rule& rule, const Draft& draft, const Block& block) {
  std::vector<Draft> drafts = rule.apply(draft, block);
  for (Draft& next : drafts) next.note_rule(rule.name);
  return drafts;
}

void schedule_stage(const Family& family, const Draft& draft, const Block& block,
                    std::vector<Draft>& results) {
  for (const auto& [rule, goes_on] : family.entries) {
    std::vector<Draft> drafts = apply_rule(rule, draft, block);
    for (Draft& next : drafts) {
      if (!std::exchange(next.revisits, false)) next.scheduled.insert(block.stage.name());
      results.push_back(std::move(next));
    }
    if (!drafts.empty() && !goes_on) return;
  }
}

Draft first_draft(const Family& family, const Computation& computation, const Target& target) {
  Draft draft(computation, target);
  const auto apply_to_each_stage = [&](const Rule& rule) {
    for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
      if (!draft.has_stage(stage->name())) continue;
      std::vector<Draft> next = apply_rule(rule, draft, *draft.tree().find_block(stage->name()).block);
      if (!next.empty()) draft = std::move(next.front());
    }
  };
  apply_to_each_stage(family.inlining);
  if (!target.gpu) apply_to_each_stage(constant_folding());
  follow_layouts(draft);
  if (family.inlines_padding) apply_to_each_stage({"inline", inline_padding});
  if (!target.gpu) apply_to_each_stage({constant_folding().name, tabulate_constants});
  return draft;
}

/// Each draft's best successor goes on, so that one early choice cannot crowd out the others. Further
/// successors fill the room that is left.
std::vector<Draft> derive(const Family& family, Draft first, size_t most_drafts) {
  std::vector<Draft> drafts{std::move(first)};
  while (std::ranges::any_of(drafts, next_stage)) {
    std::vector<Draft> best;
    std::vector<Draft> others;
    for (Draft& draft : drafts) {
      std::vector<Draft> next;
      if (const Block* block = next_stage(draft)) {
        schedule_stage(family, draft, *block, next);
      } else {
        next.push_back(std::move(draft));
      }
      std::ranges::stable_sort(next, {}, &Draft::estimated_cycles);
      best.push_back(std::move(next.front()));
      std::move(next.begin() + 1, next.end(), std::back_inserter(others));
    }
    std::ranges::stable_sort(others, {}, &Draft::estimated_cycles);
    for (Draft& other : others) {
      if (best.size() < most_drafts) best.push_back(std::move(other));
    }
    std::ranges::stable_sort(best, {}, &Draft::estimated_cycles);
    drafts = std::move(best);
  }
  return drafts;
}

/// On a CPU, the rules' own search has chosen among whole plans, so there is no need to follow several
/// drafts.
Draft default_draft(Draft first) {
  const Family& family = default_family(first.target());
  const size_t most_drafts = first.target().gpu ? family.most_drafts : 1;
  return std::move(derive(family, std::move(first), most_drafts).front());
}

/// The rule for recurrences takes a whole group at once, so a user's rule is asked about its stages first.
Draft with_stages_reserved(const Draft& draft, const Rule& rule) {
  Draft result = draft;
  for (const RecurrenceGroup& group : find_recurrence_groups(draft)) {
    for (const Symbol stage : std::views::reverse(group.stages())) {
      if (!rule.apply(draft, *draft.tree().find_block(stage).block).empty()) result.reserved.insert(stage);
    }
  }
  return result;
}

Schedule schedule_for(const Computation& computation, const Target& target, Packing packing,
                      double share_of_runs) {
  const auto derived_from = [&](const Computation& source) {
    Draft first = prepared_draft(source, target);

    first.packing = packing;
    first.share_of_runs = share_of_runs;
    return completed_schedule(std::move(first));
  };
  if (!has_open_sizes(computation)) return derived_from(computation);
  try {
    Schedule schedule = derived_from(with_typical_room(computation));
    replay(computation, schedule);
    return schedule;
  } catch (const Error&) {
    // A step may count on an axis being as short as it typically is.
    return derived_from(computation);
  }
}

}  // namespace

bool is_built_in_rule(std::string_view name) {
  const auto has_name = [&](const Entry& entry) { return entry.rule.name == name; };
  return name == constant_folding().name || std::ranges::count(kLeafNames, name) > 0 ||
         std::ranges::any_of(fused_tiles().entries, has_name) ||
         std::ranges::any_of(multi_level_tiles().entries, has_name) ||
         std::ranges::any_of(gpu_kernels().entries, has_name);
}

std::vector<DerivedSketch> derive_sketches(const Computation& computation, const Target& target,
                                           std::span<const Rule> added) {
  const Draft prepared = prepared_draft(computation, target);
  std::vector<DerivedSketch> sketches{default_draft(prepared).finish()};
  std::set<std::string> texts{to_text(sketches.front().sketch)};
  // A further family adds nothing new where its own rule has found no stage.
  const auto add = [&](const Family& family, Draft first, const std::vector<std::string>& own_rules) {
    for (const Draft& draft : derive(family, std::move(first), family.most_drafts)) {
      if (!own_rules.empty() && std::ranges::find_first_of(draft.rules, own_rules) == draft.rules.end())
        continue;
      DerivedSketch derived = draft.finish();
      if (!own_rules.empty()) derived.estimated_cycles = 0;
      if (texts.insert(to_text(derived.sketch)).second) sketches.push_back(std::move(derived));
    }
  };
  Draft exploring = prepared;
  exploring.explores = true;
  add(default_family(target), exploring, {});
  for (const Rule& rule : added) {
    Family extended = default_family(target);
    extended.entries.insert(extended.entries.begin(), {rule});
    extended.most_drafts = kMaxSketchesOfAddedRule;
    add(extended, with_stages_reserved(prepared, rule), {rule.name});
  }
  if (target.gpu) return sketches;
  if (Draft with_maps = first_draft(fused_tiles_with_all_maps(), computation, target);
      with_maps.tree().blocks().size() > prepared.tree().blocks().size()) {
    add(fused_tiles_with_all_maps(), std::move(with_maps), {});
  }
  if (std::ranges::any_of(computation.stages, has_reuse))
    add(multi_level_tiles(), first_draft(multi_level_tiles(), computation, target),
        {"multi-level", "multi-level with fusion"});
  return sketches;
}

Draft prepared_draft(const Computation& computation, const Target& target) {
  return first_draft(default_family(target), computation, target);
}

Schedule completed_schedule(Draft prepared) {
  return default_draft(std::move(prepared)).suggested_schedule();
}

Schedule compact_schedule(const Computation& computation, const Target& target) {
  return schedule_for(computation, target, Packing::ForThisShape, 0);
}

Schedule default_schedule(const Computation& computation, const Target& target, Packing packing) {
  return schedule_for(computation, target, packing, 1);
}

}  // namespace lw::rules
