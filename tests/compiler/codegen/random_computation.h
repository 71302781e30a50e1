#pragma once

#include "compiler/ir/computation.h"
#include "compiler/ir/dice.h"

namespace lw::testing {

/// One to four stages (maps, reductions, argmax, recurrences) over odd and prime extents, with padding,
/// strides and gathers. All values stay small integers, so any order of evaluation gives the same bits.
Computation random_computation(Dice& dice);

}  // namespace lw::testing
