#pragma once

#include "onnx/node_reader.h"

namespace lw::importer {

/// A convolution with the node's window and groups.
ValueId convolve(NodeReader& node, ValueId image, ValueId weights, std::optional<ValueId> bias);

}  // namespace lw::importer
