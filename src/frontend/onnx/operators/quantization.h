#pragma once

#include "frontend/onnx/node_reader.h"

// What the standard's quantised operators share with those of com.microsoft. Scales and zero points
// broadcast.

namespace lw::importer {

/// A scale or a zero point for the whole of `x`, or for each position along a dimension, shaped to broadcast.
graph::ValueId along(NodeReader& node, graph::ValueId parameter, graph::ValueId x, int64_t axis);

/// An input that is a parameter of `x`: for all of it, for each position along `axis`, or ready to broadcast.
graph::ValueId operand_parameter(NodeReader& node, size_t position, graph::ValueId x, int64_t axis);

/// The same for a zero point, which may be left out.
graph::ValueId zero_point_of(NodeReader& node, size_t position, graph::ValueId x, int64_t axis);

/// `x - zero_point`, as i32.
graph::ValueId centred(NodeReader& node, graph::ValueId x, graph::ValueId zero_point);

/// That times the scale, in the given type.
graph::ValueId dequantized(NodeReader& node, graph::ValueId x, graph::ValueId scale,
                           graph::ValueId zero_point, DType type = DType::F32);

/// `steps(inputs)`, rounded to even, plus the zero point, saturated in the type of that.
graph::ValueId quantized(NodeReader& node, std::vector<graph::ValueId> inputs,
                         const ops::ElementFunction& steps, graph::ValueId zero_point);

struct DynamicallyQuantized {
  graph::ValueId integers;
  graph::ValueId scale;
  graph::ValueId zero_point;
};

/// To u8, over the range of the values and 0.
DynamicallyQuantized quantize_dynamically(NodeReader& node, graph::ValueId x);

}  // namespace lw::importer
