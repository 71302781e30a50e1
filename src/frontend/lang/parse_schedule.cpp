#include <charconv>

#include "frontend/lang/parse.h"
#include "frontend/lang/step_reader.h"

namespace lw::lang {
namespace {

Expr read_literal_number(Lexer& lexer) {
  const bool negative = lexer.accept("-");
  const Token& digits = lexer.expect(Token::Kind::Integer, "a whole number");
  int64_t value = 0;
  if (std::from_chars(digits.text.begin(), digits.text.end(), value).ec != std::errc()) {
    lexer.fail_at(digits, "the number does not fit in 64 bits");
  }
  return negative ? -value : value;
}

}  // namespace

Schedule parse_schedule(std::string_view text, std::string_view origin) {
  Lexer lexer(text, origin);
  Schedule schedule;
  while (!lexer.sees(Token::Kind::EndOfText)) {
    schedule.push_back(read_step(lexer, [&] { return read_literal_number(lexer); }));
    lexer.expect(Token::Kind::EndOfLine, "the end of the line");
  }
  return schedule;
}

}  // namespace lw::lang
