#pragma once

#include "frontend/rewrite/guided/term_sketch.h"
#include "frontend/rewrite/lowering/lowered_term.h"

namespace lw::rise {

/// Guides from a term with these nests toward a goal that is a nest of loops: one that splits, one for each
/// loop that moves outward, and one that stores. None if the goal's loops do not multiply out to any nest's.
std::vector<TermSketch> derive_guides(const std::vector<Nest>& nests, const TermSketch& goal);

}  // namespace lw::rise
