#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lw::report {

/// Three significant digits, or a whole number: "0.0412", "5.30", "1,024".
std::string number_text(double value);
/// "41.2 µs", "5.30 ms", "12.0 s", "3.50 min"
std::string time_text(double ms);
/// "1 trial", "1,024 trials"
std::string count_text(std::int64_t count, std::string_view noun);

}  // namespace lw::report
