#pragma once

#include "frontend/ops/correlation.h"

namespace lw::ops {

/// Whether Winograd's algorithm may compute `correlation`, which is a stage of `computation`, in tiles of
/// `results` along each slide. It has the inputs of `computation`, and one bool as its output.
///
/// The algorithm mixes all the cells of a tile, so each result gets a rounding error in proportion to the
/// tile's largest window, and a NaN in any of them. The guard holds if no window dwarfs another of its tile,
/// nothing can overflow, and the weights look trained. It reads the image once.
Computation winograd_guard(const Computation& computation, const Correlation& correlation,
                           const std::vector<int64_t>& results);

}  // namespace lw::ops
