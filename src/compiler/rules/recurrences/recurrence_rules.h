#pragma once

#include "compiler/rules/recurrences/recurrence_group.h"
#include "compiler/schedule/dependences.h"

namespace lw::rules {

// The parts of the rule for recurrences, in the order in which schedule_recurrence.cpp uses them.

/// What stays of a loop while steps change the tree.
struct Header {
  Symbol var;
  int64_t extent;
};

// storage.cpp

/// Keeps of each stage only the slices that are still needed. Returns the largest ring.
int64_t fold_storage(Draft& draft, const RecurrenceGroup& group, bool may_hoist);

/// The steps that shrink storage to one iteration of a shared loop. They are found before the loops over
/// steps are tiled, and taken after that.
std::vector<step::StoreAt> local_storage(const Draft& draft, const std::vector<Symbol>& pieces,
                                         Symbol any_stage);

// tile_in_time.cpp and tile_triangle.cpp

/// What the tiling of a recurrence's own loops leaves to the later parts of the rule.
struct Tiling {
  /// Where it holds, the steps are tiled, and the threads take whole tiles.
  Expr is_taken = boolean(false);
  /// The loops that a step's own lie inside.
  std::set<Symbol> outer;
  std::vector<step::StoreAt> storage;
  /// The reductions that are left with a few terms for each result.
  std::set<Symbol> short_sums;
};

/// For a stage that is alone and has no reduction: skews and tiles its loops, time included.
Tiling tile_in_time(Draft& draft, Symbol stage, Symbol time, const Dependences& dependences);

/// For a system whose reductions run over its own earlier points: tiles its shared loops, and precomputes.
Tiling tile_triangle(Draft& draft, const RecurrenceGroup::Part& part, bool needs_threads);

// steps.cpp

/// What one core takes for each point of a stage's axes, in vectors if it has several lanes.
double cycles_per_point(const Draft& draft, const Stage& stage, int64_t lanes);

/// The loops round a block that lie inside all shared loops, and inside all of `outer`.
Path loops_of_step(const PlacedBlock& placed, const std::set<Symbol>& outer);

/// The loop of a step that vectors can run along; null if there is none.
const Loop* vector_loop_of(const PlacedBlock& placed, const Path& step, const Dependences& dependences);

/// Splits that have threads share each step, for the loops that are free and have enough work.
struct StepSharing {
  Symbol loop;
  Symbol stage;
  int64_t extent;
  /// A chunk is a multiple of this.
  int64_t granule;
  double cycles;
};
std::vector<StepSharing> plan_step_sharing(const Draft& draft, Symbol any_stage,
                                           const std::set<Symbol>& outer, const Dependences& dependences);
/// Returns the loop over chunks.
Symbol share_step(Draft& draft, const StepSharing& sharing);

/// Gives the loops of one step their vectors and their register tile.
void schedule_step(Draft& draft, Symbol stage, const std::set<Symbol>& outer, const Dependences& dependences,
                   bool has_few_terms);

}  // namespace lw::rules
