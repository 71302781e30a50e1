#pragma once

#include "compiler/lower/addressing.h"
#include "compiler/lower/program.h"
#include "compiler/lower/summation.h"

namespace lw::lower {

/// The statements for one stage's loops and the stages inside them, with flat offsets and explicit
/// accumulators. Declares the accumulators in `buffers`.
Body build_nest(const LoopTree& tree, const TreeNode& nest, const Addressing& addressing,
                std::vector<Buffer>& buffers, Summation::Machine machine = Summation::Machine::Cpu);

/// The block of the stage that a nest belongs to.
PlacedBlock owner_of(const LoopTree& tree, const TreeNode& nest);

}  // namespace lw::lower
