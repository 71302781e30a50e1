#pragma once

#include "compiler/schedule/loop_tree.h"

namespace lw::inline schedule {

/// Throws Error, naming the dependence, unless the loops of a map that is computed at the root run each
/// point after those it reads and, if its storage is a ring, before they are overwritten. It is slow,
/// and errs toward refusal: a read counts whether or not a select lets it happen.
void check_dependences(const PlacedBlock& placed, const std::optional<Storage::Cut>& ring);

/// The same for a merged stage and a reader in the loops that it shares: each element is complete before
/// it is read, and never at the same time.
void check_merged(const PlacedBlock& producer, const PlacedBlock& reader);

}  // namespace lw::inline schedule
