#pragma once

#include <filesystem>

#include "loopwright/autotune/cost.h"

namespace loopwright::autotune {

/// So that an old cost is never taken for a new one. Throws Error if the file stays.
void remove_cost_file(const std::filesystem::path& file);

/// The file's numbers, or a failure that says what is wrong with it.
Outcome read_cost_file(const std::filesystem::path& file);

}  // namespace loopwright::autotune
