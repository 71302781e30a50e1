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

/// A list of integers as i64. The run fails unless each is at least 0, and below `end`.
Computation checked_starts(const TensorType& starts, const Expr& end);

/// The operands are data, rows and starts. It writes the rows over the positions along `dimension` that
/// follow the starts, of which there is one for each position of the first. The result has `size` along that
/// dimension, with zeros after the data. If it `wraps`, rows that would lie beyond its end go to its start.
Computation overwrite_rows(const std::vector<TensorType>& operands, size_t dimension, const Expr& size,
                           bool wraps = false);

}  // namespace lw::ops
