#include "report/markup.h"

#include <array>
#include <bit>

namespace lw::report {
namespace {

bool is_shown(char32_t code) {
  const bool is_control = (code < 0x20 && code != '\t' && code != '\n') || (code >= 0x7F && code < 0xA0);
  const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return !is_control && !reorders && !is_surrogate && code != 0xFFFE && code != 0xFFFF && code <= 0x10FFFF;
}

/// The bytes of the first character; 0 if it is malformed or not to be shown.
size_t shown_length(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeastOfLength{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const size_t length = std::countl_one(lead);
  if (length == 0) return is_shown(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if (std::countl_one(byte) != 1) return 0;
    code = (code << 6U) | (byte & 0x3FU);
  }
  return code >= kLeastOfLength.at(length) && is_shown(code) ? length : 0;
}

}  // namespace

std::string escape(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = shown_length(text);
    switch (length == 0 ? '\0' : text.front()) {
      case '\0': result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front())); break;
      case '&': result += "&amp;"; break;
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '"': result += "&quot;"; break;
      case '\'': result += "&#39;"; break;
      default: result += text.substr(0, length);
    }
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

}  // namespace lw::report
