#include "tools/autotune/costs/c_source.h"

#include <algorithm>
#include <optional>

namespace loopwright::autotune {
namespace {

bool starts_identifier(char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool continues_identifier(char c) { return starts_identifier(c) || (c >= '0' && c <= '9'); }

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

/// What follows the words; nothing if the line is no such directive.
std::optional<std::string_view> after_directive(std::string_view line,
                                                std::initializer_list<std::string_view> words) {
  line = after_blanks(line);
  if (!line.starts_with('#')) return std::nullopt;
  line.remove_prefix(1);
  for (const std::string_view word : words) {
    line = after_blanks(line);
    if (!line.starts_with(word)) return std::nullopt;
    line.remove_prefix(word.size());
    if (!line.empty() && continues_identifier(line.front())) return std::nullopt;
  }
  return line;
}

}  // namespace

bool is_identifier(std::string_view name) {
  return !name.empty() && starts_identifier(name.front()) && std::ranges::all_of(name, continues_identifier);
}

std::string replace_directive(std::string_view source, std::initializer_list<std::string_view> words,
                              std::string_view replacement) {
  std::string result;
  while (!source.empty()) {
    const std::string_view line = source.substr(0, std::min(source.find('\n'), source.size() - 1) + 1);
    source.remove_prefix(line.size());
    const std::optional<std::string_view> rest = after_directive(line, words);
    if (rest) result += replacement;
    result += rest.value_or(line);
  }
  return result;
}

}  // namespace loopwright::autotune
