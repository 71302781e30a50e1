#include "base/lexer_excerpt.h"

#include <algorithm>
#include <array>
#include <bit>

namespace lw {
namespace {

using std::size_t;

constexpr size_t kMostBefore = 100;
constexpr size_t kMostAfter = 80;

/// False for what steers a terminal, breaks a line or turns its direction, and for what UTF-8 excludes.
bool is_printable(char32_t code) {
  const auto within = [&](char32_t first, char32_t last) { return code >= first && code <= last; };
  const bool is_control =
      code < ' ' || within(0x7F, 0x9F) || within(0x2028, 0x202E) || within(0x2066, 0x2069);
  const bool is_character = !within(0xD800, 0xDFFF) && code <= 0x10FFFF;
  return code == '\t' || (is_character && !is_control);
}

/// The bytes of the character that `text` starts with; 0 unless it is printable UTF-8.
size_t printable_length(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto first = static_cast<unsigned char>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(first));
  if (length == 0) return is_printable(first) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = first & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    const auto byte = static_cast<unsigned char>(next);
    if (std::countl_one(byte) != 1) return 0;
    code = (code << 6U) | (byte & 0x3FU);
  }
  return code >= kLeastOfLength.at(length) && is_printable(code) ? length : 0;
}

}  // namespace

std::string excerpt_with_caret(std::string_view before, std::string_view rest) {
  std::string line = before.size() > kMostBefore ? "..." : "";
  line += before.substr(before.size() - std::min(before.size(), kMostBefore));
  // Tabs stay, so that both lines reach the same tab stops.
  std::string margin = line;
  std::ranges::replace_if(margin, [](char c) { return c != '\t'; }, ' ');

  rest = rest.substr(0, rest.find_first_of("\r\n"));
  for (size_t shown = 0; shown < kMostAfter && !rest.empty(); ++shown) {
    const size_t length = printable_length(rest);
    line += length == 0 ? "?" : rest.substr(0, length);
    rest.remove_prefix(std::max<size_t>(length, 1));
  }
  if (!rest.empty()) line += "...";
  return line + "\n" + margin + "^";
}

}  // namespace lw
