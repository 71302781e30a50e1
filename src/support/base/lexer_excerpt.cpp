#include "support/base/lexer_excerpt.h"

#include <algorithm>

#include "support/base/printable.h"

namespace lw::inline base {
namespace {

using std::size_t;

constexpr size_t kMostBefore = 100;
constexpr size_t kMostAfter = 80;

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

}  // namespace lw::inline base
