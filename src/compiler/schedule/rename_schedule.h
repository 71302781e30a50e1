#pragma once

#include "compiler/ir/computation.h"
#include "compiler/schedule/step.h"

namespace lw::inline schedule {

/// A legal schedule of `from`, as one of `to`: the same computation under other names.
Schedule rename_schedule(const Schedule& schedule, const Computation& from, const Computation& to);

}  // namespace lw::inline schedule
