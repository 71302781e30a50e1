#pragma once

#include "compiler/schedule/loop_tree.h"
#include "compiler/schedule/step.h"

namespace lw::inline schedule {

/// Applies one step, or throws Error. The tree may be illegal until later steps follow.
void apply_step(LoopTree& tree, const Step& step);

/// Applies a schedule. Throws Error, naming the step or loop and the reason, unless the loops that result
/// give the computation's values.
LoopTree replay(const Computation& computation, const Schedule& schedule);

}  // namespace lw::inline schedule
