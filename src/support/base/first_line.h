#pragma once

#include <string_view>

namespace lw::inline base {

/// An error in kernel or schedule text goes on with its source line and a caret. This leaves them out.
inline std::string_view first_line(std::string_view message) { return message.substr(0, message.find('\n')); }

}  // namespace lw::inline base
