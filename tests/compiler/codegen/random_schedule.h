#pragma once

#include "compiler/ir/computation.h"
#include "compiler/ir/dice.h"
#include "compiler/schedule/step.h"

namespace lw::testing {

/// Draws a CPU's steps of every kind, and keeps each one that the legality checks let through.
Schedule random_schedule(const Computation& computation, Dice& dice);

/// The same with a GPU's steps in the place of a CPU's.
Schedule random_gpu_schedule(const Computation& computation, Dice& dice);

}  // namespace lw::testing
