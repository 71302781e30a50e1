#include "compiler/rules/derive.h"

#include <algorithm>

#include "compiler/rules/gpu/gpu_rules.h"
#include "compiler/rules/rules.h"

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
};

/// Keeps sums in registers until the result is stored. The default schedule is of this family.
const Family& register_tiles() {
  static const Family family{{"inline", inline_stage},
                             {{{"inline", inline_stage}},
                              {{"skip", skip_stage}},
                              {{"scatter", order_scatter}},
                              {{"window totals", tile_window_totals}},
                              {{"attach", attach_stage}},
                              {{"attached product", attach_product}},
                              {{"chain", tile_chain}},
                              {{"attention", tile_attention}},
                              {{"fed total", tile_fed_total}, true},
                              {{"rfactor", factor_reduction}, true},
                              {{"fed window", tile_fed_window}, true},
                              {{"window", tile_window}},
                              {{"inner products", tile_inner_products}, true},
                              {{"tile", tile_reduction}},
                              {{"transposition", tile_transposition}},
                              {{"stream", stream_stage}}},
                             4};
  return family;
}

/// Ansor's: every axis is tiled on its own, and a reduction stays a stage beside its reader.
const Family& multi_level_tiles() {
  static const Family family{{"inline", inline_map},
                             {{{"skip", skip_stage}},
                              {{"multi-level with fusion", tile_with_fusion}},
                              {{"attach", attach_stage}},
                              {{"cache stage", add_cache_stage}, true},
                              {{"multi-level", tile_multi_level}},
                              {{"stream", stream_stage}}},
                             2};
  return family;
}

const Family& gpu_kernels() {
  static const Family family{{"inline", inline_on_gpu},
                             {{{"inline", inline_stage}},
                              {{"gpu recurrence", spread_recurrence}},
                              {{"skip", skip_stage}},
                              {{"gpu shared", share_in_block}},
                              {{"gpu tile", tile_for_blocks}},
                              {{"gpu rows", give_rows_blocks}, true},
                              {{"gpu rfactor", factor_for_blocks}, true},
                              {{"gpu cross-thread", reduce_across_threads}, true},
                              {{"gpu spread", spread_stage}}},
                             4};
  return family;
}

const Family& default_family(const Target& target) { return target.gpu ? gpu_kernels() : register_tiles(); }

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
  for (Draft& next : drafts) {
    if (std::ranges::count(next.rules, rule.name) == 0) next.rules.push_back(rule.name);
  }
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
  return draft;
}

std::vector<Draft> derive(const Family& family, const Computation& computation, const Target& target,
                          int64_t panel_width = 0) {
  std::vector<Draft> drafts{first_draft(family, computation, target)};
  drafts.front().panel_width = panel_width;
  while (std::ranges::any_of(drafts, next_stage)) {
    std::vector<Draft> next;
    for (Draft& draft : drafts) {
      if (const Block* block = next_stage(draft)) {
        schedule_stage(family, draft, *block, next);
      } else {
        next.push_back(std::move(draft));
      }
    }
    std::ranges::stable_sort(next, {}, &Draft::estimated_cycles);
    while (next.size() > family.most_drafts) next.pop_back();
    drafts = std::move(next);
  }
  return drafts;
}

}  // namespace

bool is_built_in_rule(std::string_view name) {
  const auto has_name = [&](const Entry& entry) { return entry.rule.name == name; };
  return name == constant_folding().name || std::ranges::any_of(register_tiles().entries, has_name) ||
         std::ranges::any_of(multi_level_tiles().entries, has_name) ||
         std::ranges::any_of(gpu_kernels().entries, has_name);
}

std::vector<DerivedSketch> derive_sketches(const Computation& computation, const Target& target,
                                           std::span<const Rule> added) {
  std::vector<DerivedSketch> sketches;
  // A further family adds nothing new where its own rule has found no stage.
  const auto add = [&](const Family& family, const std::vector<std::string>& own_rules) {
    for (const Draft& draft : derive(family, computation, target)) {
      if (own_rules.empty() || std::ranges::find_first_of(draft.rules, own_rules) != draft.rules.end())
        sketches.push_back(draft.finish());
    }
  };
  add(default_family(target), {});
  for (const Rule& rule : added) {
    Family extended = default_family(target);
    extended.entries.insert(extended.entries.begin(), {rule});
    extended.most_drafts = kMaxSketchesOfAddedRule;
    add(extended, {rule.name});
  }
  if (!target.gpu) add(multi_level_tiles(), {"multi-level", "multi-level with fusion"});
  return sketches;
}

Draft prepared_draft(const Computation& computation, const Target& target) {
  return first_draft(default_family(target), computation, target);
}

Schedule default_schedule(const Computation& computation, const Target& target, int64_t panel_width) {
  return derive(default_family(target), computation, target, panel_width).front().suggested_schedule();
}

}  // namespace lw::rules
