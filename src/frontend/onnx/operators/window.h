#pragma once

#include "frontend/onnx/node_reader.h"

namespace lw::importer {

/// A convolution with the node's window and groups.
graph::ValueId convolve(NodeReader& node, graph::ValueId image, graph::ValueId weights,
                        std::optional<graph::ValueId> bias);

}  // namespace lw::importer
