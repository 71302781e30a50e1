#pragma once

#include <functional>
#include <span>
#include "compiler/ir/computation.h"
#include "compiler/ir/ranges.h"

namespace lw::inline ir {

/// One place at which a tensor is read.
struct Read {
  Expr load;
  /// What holds of the indices there.
  Ranges ranges;
  /// Conditions of the selects around it, which all hold there.
  std::vector<Expr> conditions;

  /// Holds every value that an i64 expression has there.
  [[nodiscard]] Interval values_of(const Expr& index) const;
  /// Knowing that its checks pass. That is enough to order reads, since a run that fails has no results.
  [[nodiscard]] Read in_sound_run() const;
};

/// The ranges of some axes over all their room.
Ranges ranges_of(const std::vector<Axis>& axes);
/// The same, knowing that each stays below its open size.
Ranges ranges_within_bounds(const std::vector<Axis>& axes);

/// Visits the reads that may happen. A load that stands under several conditions comes once for each.
void for_each_read(std::span<const Expr> values, const Ranges& ranges,
                   const std::function<void(const Read&)>& visitor);

}  // namespace lw::inline ir
