#include "frontend/lang/later_stages.h"
#include <fmt/format.h>
#include <algorithm>
#include <vector>

namespace lw::lang {
namespace {

/// Ends the name under which stages with numbers in braces are filed.
constexpr std::string_view kNumbered = "{}";

}  // namespace

LaterStages::LaterStages(const Lexer& lexer) {
  for (size_t ahead = 0; !lexer.sees(Token::Kind::EndOfText, ahead); ++ahead) {
    // A repeat's first line runs on from its colon.
    if (ahead == 0 || lexer.sees(Token::Kind::EndOfLine, ahead - 1) || lexer.sees(":", ahead - 1))
      add_line(lexer, ahead);
  }
}

void LaterStages::add_line(const Lexer& lexer, size_t ahead) {
  const size_t position = lexer.position() + ahead;
  std::vector<Symbol> names;
  do {
    if (lexer.sees("output", ahead) && lexer.sees(Token::Kind::Name, ahead + 1)) ++ahead;
    if (!lexer.sees(Token::Kind::Name, ahead)) return;
    std::string name(lexer.peek(ahead++).text);
    if (lexer.sees("{", ahead)) name += kNumbered;
    while (lexer.sees("{", ahead)) {
      while (!lexer.sees("}", ahead++)) {
        if (lexer.sees(Token::Kind::EndOfLine, ahead) || lexer.sees(Token::Kind::EndOfText, ahead)) return;
      }
    }
    names.emplace_back(name);
    ++ahead;
  } while (lexer.sees(",", ahead - 1));
  if (!lexer.sees("[", ahead - 1)) return;

  size_t rank = 0;
  for (int depth = 1; depth > 0; ++ahead) {
    const Token& token = lexer.peek(ahead);
    if (token.kind == Token::Kind::EndOfText || token.kind == Token::Kind::EndOfLine) return;
    const bool follows_separator = lexer.sees(",", ahead - 1) || lexer.sees("[", ahead - 1);
    if (depth == 1 && follows_separator && token.text != "]") ++rank;
    depth += static_cast<int>(token.text == "[" || token.text == "(") -
             static_cast<int>(token.text == "]" || token.text == ")");
  }
  std::optional<DType> type;
  for (const Symbol name : names) {
    // One type may serve for all the results.
    if (lexer.sees(name == names.front() ? ":" : ",", ahead)) {
      type = dtype_named(lexer.peek(ahead + 1).text);
      ahead += 2;
    }
    results_.emplace(name, LaterStage{position, rank, type});
  }
}

const LaterStage* LaterStages::find(std::string_view word, bool is_numbered, size_t position) const {
  const auto [first, last] = results_.equal_range(fmt::format("{}{}", word, is_numbered ? kNumbered : ""));
  const auto found =
      std::find_if(first, last, [&](const auto& entry) { return entry.second.position > position; });
  return found == last ? nullptr : &found->second;
}

}  // namespace lw::lang
