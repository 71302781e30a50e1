#pragma once

#include "frontend/onnx/file.h"

namespace lw::importer {

/// Gives each node that needs something worked out in the run a further input, from a node of our own.
///
///   y = RandomNormal(seed=1)   =>  key = RandomKey(seed=1), y = RandomNormal(key)
///   y = RoiAlign(x, rois, n)       most = RoiSamples(rois), y = RoiAlign(x, rois, n, most)
void expand_nodes(Body& body);

/// Makes one node of a MatMul and the DequantizeLinear that gives its weights block by block, so that those
/// can stay narrow.
void join_block_products(Body& body, const loopwright::NamedArrays& weights);

}  // namespace lw::importer
