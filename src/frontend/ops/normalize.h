#pragma once

#include <optional>

#include "frontend/ops/build.h"

namespace lw::ops {

Computation softmax(const TensorType& x, const Dimensions& over);
Computation log_softmax(const TensorType& x, const Dimensions& over);

struct Normalization {
  ops::Dimensions over;
  double epsilon;
  /// Subtracts the mean first. Without that, the divisor is the root mean square.
  bool centre = true;
};

/// `(x - mean) / sqrt(variance + epsilon) * scale + bias`, where `scale` and `bias` broadcast to `x`.
Computation normalize(const TensorType& x, const TensorType& scale, const std::optional<TensorType>& bias,
                      const Normalization& how);

/// `1 / sqrt(variance + epsilon)`, with extent 1 in the normalised dimensions.
Computation inverse_deviation(const TensorType& x, const Normalization& how);

}  // namespace lw::ops
