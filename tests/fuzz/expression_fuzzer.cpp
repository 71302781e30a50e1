#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "support/base/error.h"
#include "support/space/expression/formula.h"

namespace {

using namespace loopwright::autotune;

/// Anything but a result or a well-formed Error escapes, and ends the process.
std::optional<lw::space::Expression> parse_or_refuse(std::string_view text) {
  try {
    return lw::space::parse_expression(text);
  } catch (const lw::Error& error) {
    const std::string_view message = error.what();
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; };
    lw::invariant(message.starts_with("column ") && message.ends_with('^') &&
                      std::ranges::count(message, '\n') == 2 && std::ranges::none_of(message, is_control),
                  message);
    return std::nullopt;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::optional<lw::space::Expression> expression =
      parse_or_refuse({reinterpret_cast<const char*>(data), size});
  if (!expression) return 0;

  const std::vector<std::string> names = lw::space::names_in(*expression);
  using Limits = std::numeric_limits<std::int64_t>;
  const std::array<Value, 8> choices{"text", 12, -1, 0, 2.5, true, Limits::min(), Limits::max()};
  std::vector<Value> values;
  values.reserve(names.size());
  for (const std::string& name : names) values.push_back(choices.at(name.back() % choices.size()));

  const lw::space::Formula formula(*expression, names);
  try {
    if (formula.holds(values)) lw::invariant(formula.value(values).has_value(), "what holds has a value");
  } catch (const lw::InternalError&) {
    throw;
  } catch (const lw::Error&) {
    return 0;
  }
  return 0;
}
