#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace lw::report {

/// HTML or SVG. Any other string is text, and gets into markup only by being escaped.
struct Markup {
  std::string source;

  Markup& operator+=(const Markup& more) {
    source += more.source;
    return *this;
  }
};

/// Safe in an element and in a quoted attribute. Bytes that are not UTF-8, control characters other than
/// tabs and line feeds, and those that reorder the text around them are shown as `\xNN`.
std::string escape(std::string_view text);

template <typename Value>
auto as_source(const Value& value) {
  if constexpr (std::is_same_v<Value, Markup>) {
    return std::string_view(value.source);
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return value;
  } else {
    return escape(value);
  }
}

/// As fmt::format, but escapes every argument that is neither Markup nor a number.
template <typename... Args>
Markup markup(fmt::format_string<decltype(as_source(std::declval<const Args&>()))...> format,
              const Args&... args) {
  return {fmt::format(format, as_source(args)...)};
}

}  // namespace lw::report
