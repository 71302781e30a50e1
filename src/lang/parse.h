#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ir/computation.h"
#include "schedule/step.h"

namespace lw {

/// Reads and validates kernel text. `sizes` overrides the values of its `size` declarations.
/// Errors start with `origin:line:column`.
Computation parse_computation(std::string_view text, std::string_view origin = "kernel",
                              const std::map<std::string, int64_t>& sizes = {});

/// The names that kernel text declares with `size`.
std::vector<std::string> size_names(std::string_view text, std::string_view origin = "kernel");

Schedule parse_schedule(std::string_view text, std::string_view origin = "schedule");

}  // namespace lw
