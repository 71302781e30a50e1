#pragma once

#include <string_view>
#include <vector>

#include "session/engine/executable.h"

namespace lw::engine {

/// A listing for each task, in the plan's order.
std::vector<loopwright::TaskListing> list_tasks(const Executable& executable, const Target& target,
                                                loopwright::Listing listing);
std::vector<loopwright::TaskListing> list_after_step(const Executable& executable, int64_t steps);
std::vector<loopwright::TaskListing> list_after_pass(const Executable& executable, const Target& target,
                                                     std::string_view pass);

}  // namespace lw::engine
