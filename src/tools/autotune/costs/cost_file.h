#pragma once

#include <filesystem>

#include "loopwright/autotune/cost.h"

namespace loopwright::autotune {

/// Throws Error unless the file is missing, blank or a cost, so that nothing is lost by removing it.
void check_cost_file(const std::filesystem::path& file);

/// Removes what a command left in place of a cost, which the next check would take for somebody's work.
void discard_faulty_cost_file(const std::filesystem::path& file);

/// So that an old cost is never taken for a new one. Throws Error if the file stays.
void remove_cost_file(const std::filesystem::path& file);

/// The file's numbers, or a failure that says what is wrong with it.
Outcome read_cost_file(const std::filesystem::path& file);

}  // namespace loopwright::autotune
