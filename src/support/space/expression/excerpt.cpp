#include "support/space/expression/excerpt.h"

#include <algorithm>
#include <bit>

#include "support/base/lexer_excerpt.h"

namespace lw::space {
namespace {

/// In ASCII, with a byte for each character.
std::string line_before(std::string_view text, std::size_t offset) {
  text = text.substr(0, offset);
  std::string line(text.substr(text.find_last_of("\r\n") + 1));
  std::erase_if(line, [](unsigned char byte) { return std::countl_one(byte) == 1; });
  std::ranges::replace_if(line, [](char c) { return (c < ' ' && c != '\t') || c > '~'; }, '?');
  return line;
}

}  // namespace

std::size_t column_at(std::string_view text, std::size_t offset) {
  return line_before(text, offset).size() + 1;
}

std::string excerpt_at(std::string_view text, std::size_t offset) {
  return lw::excerpt_with_caret(line_before(text, offset), text.substr(std::min(offset, text.size())));
}

}  // namespace lw::space
