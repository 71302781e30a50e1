#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Moves a reduction over all of an image's pixels, such as the mean of a squeeze-and-excite block, into the
/// depthwise convolution that makes the image. The image becomes that node's side output, which only layout
/// knows of, so this pass comes last.
std::vector<Node> fuse_depthwise_mean(std::vector<Node> nodes);

}  // namespace lw::graph
