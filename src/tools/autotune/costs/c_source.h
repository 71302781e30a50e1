#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace loopwright::autotune {

bool is_identifier(std::string_view name);

/// In each preprocessor line that starts with `words`, such as {"pragma", "unroll"}, replaces the `#` and
/// those words. The rest of the line stays, and so do all line numbers.
std::string replace_directive(std::string_view source, std::initializer_list<std::string_view> words,
                              std::string_view replacement);

}  // namespace loopwright::autotune
