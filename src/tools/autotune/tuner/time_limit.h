#pragma once

#include <memory>
#include <optional>

#include "loopwright/autotune/cost.h"

namespace loopwright::autotune {

/// Calls `cost` on a thread of its own. Returns nothing if it overruns, and leaves it running.
std::optional<Outcome> call_within(Seconds limit, std::shared_ptr<const CostFunction> cost,
                                   const Configuration& configuration);

}  // namespace loopwright::autotune
