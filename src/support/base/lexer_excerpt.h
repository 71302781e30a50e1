#pragma once

#include <string>
#include <string_view>

namespace lw::inline base {

/// Two lines for an error: a line of source, safe to print and clipped if long, and a caret under the start
/// of `rest`. `before` is the line up to there, in ASCII; `rest` may run on past the line's end.
std::string excerpt_with_caret(std::string_view before, std::string_view rest);

}  // namespace lw::inline base
