#pragma once

#include "compiler/lower/accumulators.h"

namespace lw::lower {

/// A loop over the threads of a block, with the distance between the threads of consecutive iterations.
struct ThreadLoop {
  Symbol var;
  int64_t extent;
  int64_t stride;
};

/// Combines the accumulators of the threads along each of `loops`, by way of shared buffers, which it
/// declares. Only the first `active` of the block's `threads` take part. Those at 0 in every loop end up with
/// the totals.
Body combine_threads(const Stage& stage, const Accumulators& sums, std::span<const ThreadLoop> loops,
                     int64_t active, int64_t threads, std::vector<Buffer>& buffers);

}  // namespace lw::lower
