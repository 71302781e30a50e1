#pragma once

#include "compiler/rules/fusion/pipeline.h"

namespace lw::rules {

/// The cycles that some nodes take if they run a tile of the first one at a time. It counts each node's leaf
/// on the piece that a tile needs, the bytes that move between caches, the threads' shares, and the code.
/// Infinite if they cannot run so. `nodes` are in the pipeline's order.
Group rate_group(const Pipeline& pipeline, std::span<const size_t> nodes, const Shape& tile);

}  // namespace lw::rules
