#pragma once

#include "frontend/onnx/node_reader.h"

// Reshaping and slicing where sizes may be open.

namespace lw::importer {

/// `wanted` may have one -1.
graph::ValueId reshape_open(NodeReader& node, graph::ValueId x, Sizes wanted);

/// From `start` up to `end`, which count from the far end if they are negative, and are clamped.
graph::ValueId slice_open(NodeReader& node, graph::ValueId x, size_t dimension, const Expr& start,
                          const Expr& end, int64_t step);

}  // namespace lw::importer
