#pragma once

#include "ir/computation.h"
#include "ir/dice.h"
#include "schedule/step.h"

namespace lw::testing {

/// Draws steps of every kind, and keeps each one that the legality checks let through.
Schedule random_schedule(const Computation& computation, Dice& dice);

}  // namespace lw::testing
