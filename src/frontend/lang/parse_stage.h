#pragma once

#include "frontend/lang/expression_parser.h"

namespace lw::lang {

/// Keywords are not reserved: one is told from a tensor's name by the name that follows it.
inline bool accept_keyword(Lexer& lexer, std::string_view word) {
  return lexer.sees(Token::Kind::Name, 1) && lexer.accept(word);
}

/// Reads `[2, N]`.
Shape read_numbers(Lexer& lexer, ExpressionParser& expressions);
/// Reads `strides [N, 1]`, if that comes next.
std::optional<Shape> read_strides(Lexer& lexer, ExpressionParser& expressions);

/// Reads one stage, up to the end of its line, and declares it.
void parse_stage(Lexer& lexer, Declarations& declarations, const LaterStages& later);

}  // namespace lw::lang
