#pragma once

#include <string>

#include "compiler/ir/dice.h"

namespace lw::testing {

/// Kernel text with a recurrence or a system of them, forwards or backwards, and with what may follow one. It
/// has reductions inside, over triangles and over ranges from data. All values stay small integers.
std::string random_recurrence(Dice& dice);

}  // namespace lw::testing
