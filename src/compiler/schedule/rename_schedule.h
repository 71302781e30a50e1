#pragma once

#include "ir/computation.h"
#include "schedule/step.h"

namespace lw {

/// A legal schedule of `from`, as one of `to`: the same computation under other names.
Schedule rename_schedule(const Schedule& schedule, const Computation& from, const Computation& to);

}  // namespace lw
