#pragma once

#include "frontend/ops/build.h"

// Operators that move elements in ways that no view can.

namespace lw::ops {

Computation concatenate(const std::vector<TensorType>& parts, size_t dimension);

/// `count` positions from `start` on and `step` apart, where no view has room for them.
Computation run_along(const TensorType& x, size_t dimension, const Expr& start, const Expr& count,
                      int64_t step = 1);

/// A reshape that keeps the last dimension, for open sizes whose unused room would get in a view's way.
Computation regroup(const TensorType& x, const Sizes& sizes);

/// Reverses as many steps along `time` as `lengths` has for each position along `batch`.
Computation reverse_prefixes(const TensorType& x, const TensorType& lengths, size_t batch, size_t time);

Computation reverse(const TensorType& x, const Dimensions& reversed);

/// Repeats each element `count` times along a dimension, up to an extent of `extent`.
Computation stretch(const TensorType& x, size_t dimension, int64_t count, const Expr& extent);

Computation tile(const TensorType& x, const Sizes& repeats);

/// `before` and `after` are not negative, and `fill` has one element.
Computation pad(const TensorType& x, const TensorType& fill, const Sizes& before, const Sizes& after);

/// Which elements fill the cells beyond a tensor's ends.
enum class Border : std::uint8_t { Edge, Reflect, Wrap };

/// Along a dimension of open size, each margin is shorter than that size.
Computation extend(const TensorType& x, Border border, const Sizes& before, const Sizes& after);

/// Zeroes what lies below (for `upper`) or above a diagonal of each matrix. `diagonal` is a scalar.
Computation triangle(const TensorType& x, const TensorType& diagonal, bool upper);

/// A copy in which one dimension has another open size, which is equal to its own in every run.
Computation copy_with_size(const TensorType& x, size_t dimension, const Expr& size);

}  // namespace lw::ops
