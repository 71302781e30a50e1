#pragma once

#include "frontend/ops/build.h"

namespace lw::ops {

// Each element is a hash of its position and of a key, the operand, which is one u64. No element depends on
// another, so the numbers are the same under any schedule.

/// In [0, 1), as f64.
Computation uniform_noise(const Sizes& sizes);
/// With mean 0 and variance 1, as f32 or f64.
Computation normal_noise(const Sizes& sizes, DType type);

}  // namespace lw::ops
