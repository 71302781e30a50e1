#pragma once

#include "compiler/lower/addressing.h"
#include "compiler/lower/program.h"

namespace lw::lower {

/// What `build_nest` is for a CPU: the launch that runs a stage at the root and the stages inside it, with
/// the barriers that their shared memory needs.
Body build_launch(const LoopTree& tree, const TreeNode& nest, const Addressing& addressing,
                  std::vector<Buffer>& buffers);

}  // namespace lw::lower
