#pragma once

#include "schedule/loop_tree.h"

namespace lw {

/// Throws Error, saying what would work, if the tree might give other values than its computation.
void check_legal(const LoopTree& tree);

}  // namespace lw
