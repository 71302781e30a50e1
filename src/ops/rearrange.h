#pragma once

#include "ops/build.h"

// Operators that move elements in ways that no view can.

namespace lw::ops {

Computation concatenate(const std::vector<TensorType>& parts, size_t dimension);

Computation reverse(const TensorType& x, const Dimensions& reversed);

Computation tile(const TensorType& x, const Shape& repeats);

/// `before` and `after` are not negative, and `fill` has one element.
Computation pad(const TensorType& x, const TensorType& fill, const Shape& before, const Shape& after);

/// Which elements fill the cells beyond a tensor's ends.
enum class Border : std::uint8_t { Edge, Reflect, Wrap };

Computation extend(const TensorType& x, Border border, const Shape& before, const Shape& after);

/// Zeroes what lies below (for `upper`) or above a diagonal of each matrix. `diagonal` is a scalar.
Computation triangle(const TensorType& x, const TensorType& diagonal, bool upper);

}  // namespace lw::ops
