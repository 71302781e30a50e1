#pragma once

#include "frontend/onnx/node_reader.h"

namespace lw::importer {

/// A convolution with the node's window and groups.
graph::ValueId convolve(NodeReader& node, graph::ValueId image, graph::ValueId weights,
                        std::optional<graph::ValueId> bias);

/// An average pool with the node's window.
graph::ValueId average_pool(NodeReader& node, graph::ValueId x);

/// A statistic of each channel of an image.
graph::ValueId over_image(NodeReader& node, graph::ValueId x, ops::Statistic statistic);

}  // namespace lw::importer
