#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/base/error.h"

namespace lw::inline base {

inline constexpr std::size_t kMaxTextBytes = std::size_t{1} << 20;

struct Token {
  enum class Kind : std::uint8_t {
    /// A letter or `_`, then letters, digits, `_` and inner dots.
    Name,
    Integer,
    /// Has a point or an exponent. No number has a sign.
    Real,
    Punctuation,
    EndOfLine,
    EndOfText,
  };

  Kind kind;
  std::string_view text;
  int line;
  int column;
};

/// What a language adds to the tokens of kernel text.
struct Lexicon {
  /// Longer ones first.
  std::span<const std::string_view> punctuation;
  /// Characters that may start a name, or be one.
  std::string_view name_starts;
};

/// A cursor over the tokens of a line-oriented text, which must outlive it. `#` starts a comment. Blank lines
/// yield nothing, and a line runs on inside brackets and where the break stands next to an operator.
class Lexer {
 public:
  /// `origin` names the text in errors. Refuses more than kMaxTextBytes.
  Lexer(std::string_view text, std::string_view origin, const Lexicon& lexicon = {});

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  /// Whether a token is this word or punctuation.
  [[nodiscard]] bool sees(std::string_view text, std::size_t ahead = 0) const {
    return peek(ahead).text == text;
  }
  [[nodiscard]] bool sees(Token::Kind kind, std::size_t ahead = 0) const { return peek(ahead).kind == kind; }

  const Token& take();
  /// Of the next token, for a language that reads some of its text more than once.
  [[nodiscard]] std::size_t position() const { return next_; }
  void go_to(std::size_t position) { next_ = position; }
  /// Takes the next token if it is `text`.
  bool accept(std::string_view text);
  /// For places where a line plainly cannot end.
  void skip_line_break();
  const Token& expect(std::string_view text);
  /// `what` describes the token for the error.
  const Token& expect(Token::Kind kind, std::string_view what);

  /// Reads `open`, then calls `item` for each of the comma-separated items, if any, up to `close`.
  template <typename Item>
  void list(std::string_view open, std::string_view close, Item item) {
    expect(open);
    while (!accept(close)) {
      item();
      if (!sees(close) && !accept(",")) fail_expected(fmt::format("',' or '{}'", close));
    }
  }

  /// Throws Error with `origin:line:column` before the message, and then two more lines: the token's line of
  /// source, and a caret under it.
  template <typename... Args>
  [[noreturn]] void fail_at(const Token& token, fmt::format_string<Args...> format, Args&&... args) const {
    refuse(token, fmt::vformat(format, fmt::make_format_args(args...)));
  }
  [[noreturn]] void fail_expected(std::string_view what) const;

  /// Runs `action`, which knows nothing of the text, and places any Error from it at `token`.
  template <typename Action>
  auto located(const Token& token, Action action) const {
    try {
      return action();
    } catch (const Error& error) {
      fail_at(token, "{}", error.what());
    }
  }

 private:
  void scan(std::string_view text, const Lexicon& lexicon);
  [[noreturn]] void refuse(const Token& token, std::string_view message) const;

  std::string_view text_;
  std::string origin_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

}  // namespace lw::inline base
