#pragma once

#include <vector>

#include "frontend/ops/variants.h"

namespace lw::ops {

/// The same results in fewer multiplications, by Winograd's algorithm on the largest stage, if that is a
/// convolution. There is a variant for each size of tile that saves enough.
std::vector<Variant> winograd_variants(const Computation& computation);

}  // namespace lw::ops
