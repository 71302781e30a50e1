#pragma once

#include "frontend/ops/view.h"
#include "support/base/array.h"

namespace lw::graph {

/// Dense strides for [batch, channels, spatial...] with the channels innermost.
Shape channels_last_strides(const Shape& shape);

/// Dense strides for `shape` that order its dimensions as `model_strides` order those of `model`, which has
/// the same rank. A dimension that the model repeats, or where its extent is 1, keeps its row-major place.
Shape strides_like(const Shape& shape, const Shape& model, const Shape& model_strides);

/// The stride of a dimension of extent 1 means nothing. This gives each the span of the dimensions after it,
/// so that equal layouts have equal strides and row-major ones stay as they are.
Shape normalised_strides(const Shape& shape, Shape strides);

/// Where the elements of a view of `sizes` lie in a dense array of the sizes `whole`, if they would lie at
/// `layout` in a row-major one with room for those.
Unpadded unpadded_layout(const Sizes& whole, Sizes sizes, const ops::Layout& layout);

}  // namespace lw::graph
