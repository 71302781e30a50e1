#pragma once

#include <vector>

#include "session/executable.h"

namespace lw {

/// A listing for each task, in the plan's order.
std::vector<loopwright::TaskListing> list_tasks(const Executable& executable, const Target& target,
                                                loopwright::Listing listing);

}  // namespace lw
