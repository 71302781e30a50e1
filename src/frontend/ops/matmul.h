#pragma once

#include "frontend/ops/build.h"

namespace lw::ops {

/// NumPy's `matmul`: the leading dimensions broadcast, and either operand may be a vector.
Computation matmul(const TensorType& a, const TensorType& b);

}  // namespace lw::ops
