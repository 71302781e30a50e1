#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace lw::space {

// For errors in a text that may hold any bytes. `offset` is in bytes.

/// In characters, from 1.
std::size_t column_at(std::string_view text, std::size_t offset);
/// The line, safe to print, and a second one with a caret.
std::string excerpt_at(std::string_view text, std::size_t offset);

}  // namespace lw::space
