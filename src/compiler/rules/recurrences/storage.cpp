// Shrinks a recurrence's storage to what is still needed.
//
//   for t, i: U[t, i] = f(U[t - 1, i - 1], U[t - 1, i + 1])  =>  U[t % 2, i] = f(U[(t - 1) % 2, ...], ...)
//   for t, i: H[t, i] = g(H[t - 1, i])                       =>  H[i] = g(H[i])

#include <algorithm>
#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"
#include "compiler/rules/recurrences/recurrence_rules.h"
#include "compiler/schedule/rings.h"
#include "support/runtime/memory.h"

namespace lw::rules {
namespace {

constexpr int kMostHoistedReads = 4;
// Each trial analyses the whole nest, so their time grows with the square of its stages.
constexpr size_t kMostStagesInPlace = 12;

/// Whether every read of a stage happens in the iteration of a loop that has written the element.
bool stays_in_iteration(const LoopTree& tree, const Block& writer, const Loop& loop) {
  for (const auto& [reader, path] : tree.readers_of(writer.stage)) {
    if (std::ranges::count(path, &loop) == 0) return false;
    for (const Expr& load : reader->loads_of(writer.stage)) {
      for (size_t d = 0; d < load.args().size(); ++d) {
        if (mentions(writer.bindings[d], loop.var) &&
            simplify(reader->bind(load.arg(d)) - writer.bindings[d]) != 0)
          return false;
      }
    }
  }
  return true;
}

/// For each loop round a stage, how much it is tied: 0 if it carries nothing, 2 if even one case depends on
/// itself.
std::vector<int> ties_of(const LoopTree& tree, Symbol stage, const Dependences& dependences) {
  std::vector<int> ties;
  std::vector<Symbol> outer;
  for (const Loop* loop : tree.find_block(stage).path) {
    ties.push_back(dependences.carries(loop->var, outer)
                       ? 1 + (dependences.carries_within_case(loop->var, outer) ? 1 : 0)
                       : 0);
    outer.push_back(loop->var);
  }
  return ties;
}

/// Takes the reads of earlier steps out of the loops that they do not depend on. False if there are none.
bool hoist_steady_reads(Draft& draft, Symbol name, size_t time) {
  const Stage stage = draft.tree().find_block(name).block->stage;
  int hoisted = 0;
  for (size_t d = time + 1; d < stage.axes.size(); ++d) {
    const auto is_steady = [&](const Expr& load) { return !mentions(load, stage.axes[d].name); };
    while (stage.axes[d].extent > 1 &&
           std::ranges::any_of(draft.tree().find_block(name).block->loads_of(stage), is_steady)) {
      const Symbol copy = draft.fresh_tensor_name(name.str() + "_kept");
      if (++hoisted > kMostHoistedReads ||
          !draft.try_add(step::Hoist{name, loop_along(draft.tree(), name, d), copy}))
        return false;
    }
  }
  return hoisted > 0;
}

/// A ring of one slice fewer updates its oldest in place. That is taken if it ties no loop any further.
bool try_in_place(Draft& draft, Symbol stage, const RingNeeds& needs, bool may_hoist) {
  const std::vector<int> before = ties_of(draft.tree(), stage, Dependences(draft.tree(), stage));
  for (const bool hoists : {false, true}) {
    Draft trial = draft;
    if (hoists && (!may_hoist || !hoist_steady_reads(trial, stage, needs.dimension))) break;
    trial.add(step::Fold{stage, needs.dimension, needs.reach});
    const Dependences dependences(trial.tree(), stage);
    if (!dependences.fault().empty()) continue;
    // A hoisted read is no longer one of the loop's own.
    const std::vector<int> after = ties_of(trial.tree(), stage, dependences);
    if (!std::ranges::equal(after, before, std::less_equal())) continue;
    draft = std::move(trial);
    return true;
  }
  return false;
}

/// Starts each long row on a line of the cache, so that the vectors of all rows are aligned alike.
void align_rows(Draft& draft, const Stage& stage, size_t time) {
  constexpr int64_t kLinesInLongRow = 8;
  const int64_t in_line = LW_ALIGNMENT / size_of(stage.values.front().type());
  const int64_t row = stage.axes.back().extent;
  if (time + 1 < stage.axes.size() && row >= kLinesInLongRow * in_line && row % in_line != 0)
    draft.add(step::PadRows{stage.name(), round_up(row, in_line) - row});
}

}  // namespace

int64_t fold_storage(Draft& draft, const RecurrenceGroup& group, bool may_hoist) {
  int64_t largest = 0;
  for (const RecurrenceGroup::Part& part : group.parts) {
    for (const Symbol name : part.stages) {
      const PlacedBlock placed = draft.tree().find_block(name);
      const Stage stage = placed.block->stage;
      const std::optional<RingNeeds> needs = ring_needs(draft.tree(), name, part.time);
      const bool may_fold = placed.block->is_merged || stage.is_recurrence();
      // What lives for one step needs no ring, but is stored at the loop.
      if (!needs || !may_fold || needs->reach + needs->kept == 0 || draft.has_hint(name, Hint::Kind::Root))
        continue;
      const bool may_be_in_place = needs->reach >= std::max<int64_t>(needs->kept, 1) && !stage.reduction &&
                                   group.stages().size() <= kMostStagesInPlace;
      const bool is_in_place = may_be_in_place && try_in_place(draft, name, *needs, may_hoist);
      if (!is_in_place) draft.add(step::Fold{name, needs->dimension, needs->safe_size()});
      largest = std::max(largest, is_in_place ? needs->reach : needs->safe_size());
      if (group.independent.empty()) align_rows(draft, stage, part.time);
    }
  }
  return largest;
}

std::vector<step::StoreAt> local_storage(const Draft& draft, const std::vector<Symbol>& pieces,
                                         Symbol any_stage) {
  const LoopTree& tree = draft.tree();
  std::vector<step::StoreAt> steps;
  for (const auto& [block, path] : tree.nest_with(any_stage)) {
    const auto is_temporary = [&](Symbol name) { return tree.storage.contains(name); };
    const auto is_beside = [&, top = path.front()](const PlacedBlock& reader) {
      return !reader.path.empty() && reader.path.front() == top;
    };
    if (!block->is_merged || !std::ranges::all_of(block->stage.outputs, is_temporary) ||
        !std::ranges::all_of(tree.readers_of(block->stage), is_beside))
      continue;
    size_t depth = pieces.size();
    while (depth < path.size() && path[depth]->is_shared && stays_in_iteration(tree, *block, *path[depth]))
      ++depth;
    if (depth > 0) steps.push_back({block->stage.name(), path[depth - 1]->var});
  }
  return steps;
}

}  // namespace lw::rules
