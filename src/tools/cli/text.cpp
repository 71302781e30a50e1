#include "text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace lw::cli {

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    result += std::iscntrl(byte) != 0 ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result;
}

std::string printable_error(std::string_view message) {
  constexpr std::size_t kNone = std::string_view::npos;
  const std::size_t last_break = message.rfind('\n');
  if (last_break == kNone || last_break == 0) return printable(message);
  const std::size_t first_break = message.rfind('\n', last_break - 1);
  const std::string_view caret = message.substr(last_break + 1);
  if (first_break == kNone || !caret.ends_with('^') || caret.find_first_not_of(" \t^") != kNone)
    return printable(message);

  // A tab becomes one space on both lines, which keeps the caret under its column.
  std::string excerpt(message.substr(first_break + 1));
  std::ranges::replace(excerpt, '\t', ' ');
  const std::size_t source_size = last_break - first_break - 1;
  return fmt::format("{}\n{}{}", printable(message.substr(0, first_break)),
                     printable(excerpt.substr(0, source_size)), excerpt.substr(source_size));
}

std::string printable_lines(std::string_view message) {
  std::string result;
  for (std::size_t i = 0; i < message.size(); ++i) {
    if (message.substr(i).starts_with("\r\n")) continue;
    if (message[i] == '\n') {
      result += "\n  ";
    } else {
      result += message[i] == '\t' ? "\t" : printable(message.substr(i, 1));
    }
  }
  return result;
}

std::string table(std::vector<std::vector<std::string>> rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (std::size_t column = 1; column < row.size(); ++column) {
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    }
    text += '\n';
  }
  return text;
}

std::string milliseconds_text(double ms) {
  return ms >= 100 ? fmt::format("{:.0f} ms", ms) : fmt::format("{:.3g} ms", ms);
}

}  // namespace lw::cli
