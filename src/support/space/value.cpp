#include "loopwright/autotune/value.h"

#include "support/base/error.h"

namespace loopwright::autotune {

std::int64_t Value::to_signed(std::uint64_t integer) {
  if (integer > INT64_MAX) lw::fail("the value {} does not fit in a signed integer of 64 bits", integer);
  return static_cast<std::int64_t>(integer);
}

std::int64_t Value::integer() const {
  if (const auto* whole = std::get_if<std::int64_t>(&variant_)) return *whole;
  if (const auto* flag = std::get_if<bool>(&variant_)) return *flag ? 1 : 0;
  lw::fail("expected an integer, but the value is '{}'", text());
}

double Value::number() const {
  if (const auto* real = std::get_if<double>(&variant_)) return *real;
  if (const auto* word = std::get_if<std::string>(&variant_)) {
    lw::fail("expected a number, but the value is the string '{}'", *word);
  }
  return static_cast<double>(integer());
}

std::string Value::text() const {
  if (const auto* word = std::get_if<std::string>(&variant_)) return *word;
  if (const auto* flag = std::get_if<bool>(&variant_)) return *flag ? "True" : "False";
  if (const auto* real = std::get_if<double>(&variant_)) {
    const std::string shortest = fmt::format("{}", *real);
    return shortest.find_first_not_of("-0123456789") == std::string::npos ? shortest + ".0" : shortest;
  }
  return std::to_string(integer());
}

}  // namespace loopwright::autotune
