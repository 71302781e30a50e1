#pragma once

#include "compiler/lower/stmt.h"
#include "compiler/schedule/loop_tree.h"

namespace lw::lower {

/// The guards that may bound a loop of merged stages: where one is negative, none of those stages has
/// anything to do in that iteration.
std::vector<Expr> guards_of_shared_loop(const LoopTree& tree, const Loop& loop);

/// How a loop sweeps over the points of a recurrence.
Sweep sweep_of(const LoopTree& tree, const Loop& loop);

}  // namespace lw::lower
