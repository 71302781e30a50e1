#include "frontend/lang/later_stages.h"
#include <vector>

namespace lw::lang {

LaterStages::LaterStages(const Lexer& lexer) {
  for (size_t ahead = 0; !lexer.sees(Token::Kind::EndOfText, ahead); ++ahead) {
    if (ahead == 0 || lexer.sees(Token::Kind::EndOfLine, ahead - 1)) add_line(lexer, ahead);
  }
}

void LaterStages::add_line(const Lexer& lexer, size_t ahead) {
  const size_t position = lexer.position() + ahead;
  std::vector<Symbol> names;
  do {
    if (lexer.sees("output", ahead) && lexer.sees(Token::Kind::Name, ahead + 1)) ++ahead;
    if (!lexer.sees(Token::Kind::Name, ahead)) return;
    names.emplace_back(lexer.peek(ahead).text);
    ahead += 2;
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

const LaterStage* LaterStages::find(Symbol name, size_t position) const {
  const auto found = results_.find(name);
  return found != results_.end() && found->second.position > position ? &found->second : nullptr;
}

}  // namespace lw::lang
