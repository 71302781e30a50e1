#pragma once

#include <cstddef>
#include <string_view>

namespace lw::inline base {

/// The bytes of the character that `text` starts with. It is 0 for what is not UTF-8, and for a character
/// that steers a terminal, breaks a line or turns its direction. A tab is printable.
std::size_t printable_length(std::string_view text);

}  // namespace lw::inline base
