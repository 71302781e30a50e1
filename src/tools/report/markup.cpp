#include "tools/report/markup.h"

#include "support/base/printable.h"

namespace lw::report {

std::string escape(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = text.front() == '\n' ? 1 : printable_length(text);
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
