#include "values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include <ranges>
#include "arguments.h"

namespace lw::cli {

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::result_out_of_range || value > most) {
    throw UsageError(fmt::format("{} is out of range", text));
  }
  if (error != std::errc{} || end != text.end() || value < least) {
    throw UsageError(fmt::format("expected a whole number of at least {}, not '{}'", least, text));
  }
  return value;
}

double parse_duration(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  static constexpr std::array<Unit, 5> kUnits{{{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}}};
  double count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  const auto* unit = std::ranges::find(kUnits, std::string_view(end, text.end()), &Unit::first);
  if (error != std::errc{} || unit == kUnits.end() || !std::isfinite(count * unit->second) || count <= 0) {
    throw UsageError(fmt::format("expected a positive duration such as 30s, 5m or 1.5h, not '{}'", text));
  }
  return count * unit->second;
}

std::int64_t parse_size(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  static constexpr std::array<Unit, 11> kUnits{{{"", 1},
                                                {"b", 1},
                                                {"k", 0x1p10},
                                                {"kb", 0x1p10},
                                                {"kib", 0x1p10},
                                                {"m", 0x1p20},
                                                {"mb", 0x1p20},
                                                {"mib", 0x1p20},
                                                {"g", 0x1p30},
                                                {"gb", 0x1p30},
                                                {"gib", 0x1p30}}};
  double count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  std::string name;
  for (const unsigned char letter : std::string_view(end, text.end())) {
    if (letter != ' ') name += static_cast<char>(std::tolower(letter));
  }
  const auto* unit = std::ranges::find(kUnits, name, &Unit::first);
  if (error != std::errc{} || unit == kUnits.end() || std::isnan(count) || count < 0) {
    throw UsageError(fmt::format("expected a size such as 4096, 64k or 1MB, not '{}'", text));
  }
  if (count * unit->second >= 0x1p63) throw UsageError(fmt::format("{} is out of range", text));
  return static_cast<std::int64_t>(count * unit->second);
}

double parse_tolerance(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value) || value <= 0)
    throw UsageError("expected a positive relative error such as 0.01 or 1e-2, not '" + std::string(text) +
                     "'");
  return value;
}

loopwright::Shape parse_shape(std::string_view text) {
  loopwright::Shape shape;
  try {
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = std::min(text.find('x', start), text.size());
      shape.push_back(parse_integer(text.substr(start, end - start), 0));
      start = end + 1;
    }
  } catch (const UsageError&) {
    throw UsageError(fmt::format("expected a shape such as 1x3x224x224, not '{}'", text));
  }
  return shape;
}

loopwright::SizeRange parse_range(std::string_view text) {
  std::vector<std::int64_t> sizes;
  for (const auto part : std::views::split(text, std::string_view("..")))
    sizes.push_back(parse_integer({part.begin(), part.end()}, 0));
  if (sizes.size() > 3)
    throw UsageError(fmt::format("expected a range such as 32..2048 or 32..640..2048, not '{}'", text));
  return {sizes.front(), sizes.back(), sizes.size() == 3 ? sizes[1] : 0};
}

loopwright::Array parse_numbers(std::string_view text) {
  const bool are_integers = text.find_first_not_of("-0123456789,") == std::string_view::npos;
  const auto count = std::ranges::count(text, ',') + 1;
  const loopwright::Array numbers(are_integers ? loopwright::DType::I64 : loopwright::DType::F64,
                                  count == 1 ? loopwright::Shape() : loopwright::Shape{count});
  const char* next = text.data();
  const char* end = next + text.size();
  for (std::int64_t i = 0; i < count; ++i) {
    const auto [stop, error] = are_integers ? std::from_chars(next, end, numbers.data<std::int64_t>()[i])
                                            : std::from_chars(next, end, numbers.data<double>()[i]);
    if (error != std::errc() || (stop != end && *stop != ','))
      throw UsageError(fmt::format("expected numbers such as 16000 or 0.5,1,0, not '{}'", text));
    next = stop + (stop != end ? 1 : 0);
  }
  return numbers;
}

std::pair<std::string, std::string_view> parse_assignment(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos || equals == 0) {
    throw UsageError(fmt::format("expected a name, '=' and a value, not '{}'", text));
  }
  return {std::string(text.substr(0, equals)), text.substr(equals + 1)};
}

}  // namespace lw::cli
