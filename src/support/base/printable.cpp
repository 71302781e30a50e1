#include "support/base/printable.h"

#include <utf8proc.h>

namespace lw::inline base {

std::size_t printable_length(std::string_view text) {
  utf8proc_int32_t code = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  const auto within = [&](int first, int last) { return code >= first && code <= last; };
  const bool is_control = utf8proc_category(code) == UTF8PROC_CATEGORY_CC && code != '\t';
  const bool breaks_or_turns = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  const bool is_no_character = within(0xFFFE, 0xFFFF);
  return length < 0 || is_control || breaks_or_turns || is_no_character ? 0 : length;
}

}  // namespace lw::inline base
