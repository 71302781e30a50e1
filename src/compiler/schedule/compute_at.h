#pragma once

#include "compiler/schedule/region.h"

namespace lw::inline schedule {

/// What one iteration of a loop reads of a stage, for each of the stage's dimensions. Refuses a loop that is
/// not around all of its readers.
std::vector<Span> region_read(const LoopTree& tree, const Block& block, Symbol loop);

}  // namespace lw::inline schedule
