#pragma once

#include <optional>

#include "frontend/ops/build.h"

// A scatter is a reduction, over the updates, that asks of each whether it is meant for this element. Its
// schedule visits only the element that an update names. An index counts from the end if it is negative, and
// fails the run if it is out of range.

namespace lw::ops {

/// What becomes of an element and the updates that it is sent.
enum class Update : std::uint8_t { Last, Sum, Product, Maximum, Minimum, Mean };

/// Each update goes to its own position, but along `dimension` to its index.
Computation scatter_elements(const TensorType& data, const TensorType& indices, const TensorType& updates,
                             size_t dimension, Update update);

/// `indices` is [updates, coordinates], and each update is a slice of `data` that lies at its coordinates.
Computation scatter_slices(const TensorType& data, const TensorType& indices, const TensorType& updates,
                           Update update);

/// Writes `run` over the positions along `dimension` that follow `starts`, which has one for each of the
/// first.
Computation overwrite_run(const TensorType& data, const TensorType& run, const TensorType& starts,
                          size_t dimension, bool wraps);

}  // namespace lw::ops
