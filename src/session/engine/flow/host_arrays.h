#pragma once

#include <span>
#include "compiler/ir/scalar.h"
#include "support/base/array.h"

namespace lw::engine {

// What the steps between the pieces of a flow do with whole arrays. Each result has memory of its own, except
// this.
Array reshaped(const Array& array, Shape shape);

inline Scalar element_of(const Array& array, int64_t position) {
  return Scalar::read(array.type(), array.data(), position);
}
/// Refuses an array that has not exactly one element.
Scalar only_element(const Array& array, std::string_view what);

Array scalar_array(Scalar value);
Array integer_array(Shape shape, std::span<const int64_t> elements);

/// The slices at some positions along one dimension.
Array take_slices(const Array& array, size_t dimension, std::span<const int64_t> positions);
/// One of them, without that dimension.
Array take_slice(const Array& array, size_t dimension, int64_t position);

/// There is at least one part. Refuses parts that do not fit together.
Array join_arrays(std::span<const Array> parts, size_t dimension);
/// The same along a new dimension.
Array stack_arrays(std::vector<Array> parts, size_t dimension);

/// For each element, an integer that orders as it does. NaN is above any number, and -0 equals 0.
std::vector<int64_t> sort_keys(const Array& array);

}  // namespace lw::engine
