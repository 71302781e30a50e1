#pragma once

#include "compiler/lower/addressing.h"
#include "compiler/lower/program.h"

namespace lw::lower {

/// What the stages of one launch have in common.
struct LaunchScope {
  const LoopTree& tree;
  const Addressing& addressing;
  std::vector<Buffer>& buffers;
  /// In a block. A stage with fewer leaves the rest idle.
  int64_t threads;
  /// The stages in shared memory.
  std::vector<PlacedBlock> cooperative;
};

/// What each thread does for one stage and the stages inside it. Declares its accumulators in the scope's
/// buffers.
Body build_thread_nest(const LaunchScope& scope, const TreeNode& nest);

}  // namespace lw::lower
