#pragma once

#include "compiler/ir/computation.h"

namespace lw::inline ir {

/// A formula of open sizes, with each at its typical value.
Expr typical_of(const Expr& formula);

/// What schedules are derived from: the computation with no more room than its typical sizes need. It is for
/// looking at, since a clamp may still reach beyond that room.
Computation with_typical_room(Computation computation);

/// What is tuned in its place: the same with constants for its sizes. Its axes keep their bounds, so that
/// the rules still treat them as open.
Computation with_typical_sizes(const Computation& computation);
Task with_typical_sizes(Task task);

bool has_open_sizes(const Computation& computation);

}  // namespace lw::inline ir
