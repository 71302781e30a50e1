#pragma once

#include "frontend/ops/build.h"

namespace lw::ops {

// A signal's last dimension holds the real part, and then the imaginary one if it has any.

enum class Transform : std::uint8_t { Forward, Inverse };

/// [points * parts, bins * 2]: a signal of `points`, flattened, times this gives its first bins, unscaled.
Array fourier_matrix(DType type, int64_t points, int64_t parts, int64_t bins, Transform way);

/// [rows, columns, 2]: the root of unity of order `rows * columns`, to the power of row times column.
Array twiddle_factors(DType type, int64_t rows, int64_t columns, Transform way);

/// The second operand broadcasts to the first.
Computation complex_product(const TensorType& a, const TensorType& b);

/// The `points` bins of a real signal, from the first half of them.
Computation whole_spectrum(const TensorType& half, int64_t points);

/// From [batch, samples, parts] to [batch, frames, length, parts].
Computation cut_frames(const TensorType& signal, int64_t length, int64_t step);

}  // namespace lw::ops
