#pragma once

#include "frontend/ops/build.h"

// A negative index counts from the end. One that is out of range fails the run.

namespace lw::ops {

/// Replaces one dimension of `data` with all those of `indices`.
Computation gather(const TensorType& data, const TensorType& indices, size_t dimension);

/// Shaped like `indices`, each of which picks one element along `dimension`.
Computation gather_elements(const TensorType& data, const TensorType& indices, size_t dimension);

/// The last dimension of `indices` holds coordinates in `data`, after the `batch` dimensions that both share.
Computation gather_slices(const TensorType& data, const TensorType& indices, size_t batch);

}  // namespace lw::ops
