#pragma once

#include <vector>

#include "ir/computation.h"

namespace lw::ops {

/// The same results in fewer multiplications, by Winograd's algorithm on the largest convolution: a variant
/// for each size of tile that saves enough. They round differently, and a NaN or an infinity spreads over its
/// tile.
std::vector<Computation> winograd_variants(const Computation& computation);

}  // namespace lw::ops
