#pragma once

#include "compiler/schedule/loop_tree.h"

namespace lw::inline schedule {

/// Beyond this, compiling takes far too long, and the code is slower for it.
inline constexpr int64_t kMaxVectorExtent = 256;

/// Throws Error, saying what would work, if the tree might give other values than its computation.
void check_legal(const LoopTree& tree);

/// The part of that which concerns a block's bound loops and shared memory.
void check_legal_on_gpu(const LoopTree& tree, const PlacedBlock& placed);

}  // namespace lw::inline schedule
