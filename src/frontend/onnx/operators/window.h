#pragma once

#include "frontend/onnx/node_reader.h"
#include "frontend/ops/window.h"

namespace lw::importer {

/// The window that the node's attributes describe, over an image of these spatial sizes.
ops::Window read_window(NodeReader& node, const Sizes& extents, const Shape& kernel, bool round_up);

/// A convolution with the node's window and groups.
graph::ValueId convolve(NodeReader& node, graph::ValueId image, graph::ValueId weights,
                        std::optional<graph::ValueId> bias);

/// An average pool with the node's window.
graph::ValueId average_pool(NodeReader& node, graph::ValueId x);

/// A statistic of each channel of an image.
graph::ValueId over_image(NodeReader& node, graph::ValueId x, ops::Statistic statistic);

}  // namespace lw::importer
