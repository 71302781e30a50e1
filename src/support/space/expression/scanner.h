#pragma once

#include <cstdint>
#include <string_view>

#include "support/space/api.h"

namespace lw::space {

/// A cursor over the tokens of an expression, which must outlive it. A line break is a space.
class Scanner {
 public:
  struct Token {
    enum class Kind : std::uint8_t { Word, Literal, Punctuation, End };

    Kind kind = Kind::End;
    std::string_view text;
    Value literal;
  };

  explicit Scanner(std::string_view text);

  [[nodiscard]] const Token& peek() const { return next_; }
  [[nodiscard]] bool sees(std::string_view text) const { return next_.text == text; }
  Token take();
  /// Takes the next token if it is `text`.
  bool accept(std::string_view text);
  void expect(std::string_view text);

  /// Throws Error with the column of `place`, a part of the text, then its line and a caret under it.
  [[noreturn]] void fail_at(std::string_view place, std::string_view message) const;
  [[noreturn]] void fail_expected(std::string_view what) const;

 private:
  [[nodiscard]] Token scan() const;
  [[nodiscard]] Token scan_number() const;
  [[nodiscard]] Token scan_string() const;
  void advance();

  std::string_view text_;
  /// What follows `next_`.
  std::string_view rest_;
  Token next_;
};

}  // namespace lw::space
