#pragma once

#include "compiler/ir/computation.h"

namespace lw::engine {

/// A dense copy of a tensor that starts at `first`.
Array dense_copy(const Tensor& tensor, const void* first);

/// The largest finite magnitude.
double largest_value(const Array& array);

int64_t count_finite(const Array& array);

/// How far apart two values are. Equal infinities agree, as do two NaNs; one alone is infinitely far off.
double distance(Scalar a, Scalar b);

/// The largest distance between elements, as a share of the largest value of `expected`.
double relative_error(const Array& actual, const Array& expected);

}  // namespace lw::engine
