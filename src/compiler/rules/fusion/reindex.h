#pragma once

#include "compiler/rules/leaves/leaf.h"

namespace lw::rules {

/// Has a map that rearranges its producer's elements loop over that producer's axes, so that a tile of the
/// one is a tile of the other:
///
///   for y, x, c:
///     Y[y, x, c] = T[y % 4, x % 4, y / 4 * 7 + x / 4, c]
///   =>
///   for t, a < 4, b < 4, c:
///     Y[t / 7 * 4 + a, t % 7 * 4 + b, c] = T[a, b, t, c]
struct Reindexing {
  Schedule steps;
  /// Its axes are the loops that the steps leave.
  StageView view;
};

/// Nothing unless the map divides an axis to read the one stage that it reads.
std::optional<Reindexing> find_reindexing(const Draft& draft, const Block& block);

}  // namespace lw::rules
