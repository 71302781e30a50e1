#pragma once

// The values that options take. Each parser throws UsageError.

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "loopwright/session.h"

namespace lw::cli {

std::int64_t parse_integer(std::string_view text, std::int64_t least,
                           std::int64_t most = std::numeric_limits<std::int64_t>::max());
/// "90", "500ms", "30s", "5m" or "1.5h", in seconds.
double parse_duration(std::string_view text);
/// "4096", "64k" or "1MB", in bytes. A kilobyte has 1,024.
std::int64_t parse_size(std::string_view text);
/// "0.01" or "1e-2"
double parse_tolerance(std::string_view text);
/// "1x3x224x224"
loopwright::Shape parse_shape(std::string_view text);
/// "32..2048", or with the typical size "32..640..2048".
loopwright::SizeRange parse_range(std::string_view text);
/// "16000" or "0.5,1,0": a scalar or a list, of i64 if all are integers and otherwise of f64.
loopwright::Array parse_numbers(std::string_view text);
/// Splits NAME=VALUE at the last '='.
std::pair<std::string, std::string_view> parse_assignment(std::string_view text);

}  // namespace lw::cli
