#pragma once

#include "frontend/ops/build.h"

namespace lw::ops {

/// Turns pairs among the first elements of each head: neighbours, or else elements half of them apart. `x`
/// has four dimensions, and the cosines and sines are [batch, positions, pairs].
Computation rotate_pairs(const TensorType& x, const TensorType& angles, size_t position_dimension,
                         bool neighbours);

}  // namespace lw::ops
