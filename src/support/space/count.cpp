#include "loopwright/autotune/count.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "support/base/error.h"

namespace loopwright::autotune {

Count Count::parse(const std::string& digits) {
  if (digits.empty() || digits.find_first_not_of("0123456789") != std::string::npos) {
    lw::fail("'{}' is not a natural number", digits);
  }
  Count count;
  count.digits_ = digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
  return count;
}

std::optional<std::uint64_t> Count::exact() const {
  std::uint64_t number = 0;
  if (std::from_chars(digits_.data(), digits_.data() + digits_.size(), number).ec != std::errc()) return {};
  return number;
}

double Count::approximate() const { return std::strtod(digits_.c_str(), nullptr); }

}  // namespace loopwright::autotune
