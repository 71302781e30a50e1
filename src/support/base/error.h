#pragma once

#include <fmt/core.h>

#include <source_location>
#include <string_view>

#include "loopwright/error.h"

namespace lw::inline base {

using loopwright::Error;
using loopwright::InternalError;

/// Refuses what the user supplied.
template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::vformat(format, fmt::make_format_args(args...)));
}

[[noreturn]] void internal_error(std::string_view what,
                                 std::source_location where = std::source_location::current());

/// States what must hold unless Loopwright has a bug.
inline void invariant(bool holds, std::string_view what,
                      std::source_location where = std::source_location::current()) {
  if (!holds) internal_error(what, where);
}

}  // namespace lw::inline base
