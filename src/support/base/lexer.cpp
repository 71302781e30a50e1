#include "support/base/lexer.h"

#include <algorithm>
#include <array>

#include "support/base/lexer_excerpt.h"

namespace lw::inline base {
namespace {

using Kind = Token::Kind;
using std::size_t;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::array<std::string_view, 8> kPairs{"==", "!=", "<=", ">=", "=>", "&&", "||", ".."};
constexpr std::string_view kSingles = "()[]{},:=<>+-*/%!";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word(char c) { return is_letter(c) || is_digit(c); }

char at(std::string_view text, size_t position) { return position < text.size() ? text[position] : '\0'; }

size_t end_of_digits(std::string_view text, size_t position) {
  while (is_digit(at(text, position))) ++position;
  return position;
}

// Each of these gives the length of its kind of token at the start of `text`, or 0.

size_t name_length(std::string_view text, const Lexicon& lexicon) {
  if (!is_letter(text.front()) && lexicon.name_starts.find(text.front()) == std::string_view::npos) return 0;
  size_t end = 1;
  while (is_word(at(text, end)) || (at(text, end) == '.' && is_word(at(text, end + 1)))) ++end;
  return end;
}

size_t number_length(std::string_view text) {
  if (!is_digit(at(text, text.front() == '.' ? 1 : 0))) return 0;
  size_t end = end_of_digits(text, 0);
  if (at(text, end) == '.' && at(text, end + 1) != '.') end = end_of_digits(text, end + 1);
  if (at(text, end) == 'e' || at(text, end) == 'E') {
    const size_t exponent = end + (at(text, end + 1) == '+' || at(text, end + 1) == '-' ? 2 : 1);
    if (is_digit(at(text, exponent))) end = end_of_digits(text, exponent);
  }
  return end;
}

size_t punctuation_length(std::string_view text, const Lexicon& lexicon) {
  for (const std::string_view sign : lexicon.punctuation) {
    if (text.starts_with(sign)) return sign.size();
  }
  if (std::ranges::find(kPairs, text.substr(0, 2)) != kPairs.end()) return 2;
  return kSingles.find(text.front()) == std::string_view::npos ? 0 : 1;
}

bool opens(const Token& token) { return token.text == "(" || token.text == "[" || token.text == "{"; }
bool closes(const Token& token) { return token.text == ")" || token.text == "]" || token.text == "}"; }
bool is_operator(const Token& token) {
  return token.kind == Kind::Punctuation && !opens(token) && !closes(token);
}

std::string describe(const Token& token) {
  constexpr size_t kLongest = 40;
  if (token.kind == Kind::EndOfLine) return "the end of the line";
  if (token.kind == Kind::EndOfText) return "the end of the text";
  return fmt::format("'{}{}'", token.text.substr(0, kLongest), token.text.size() > kLongest ? "..." : "");
}

std::string describe_stray(char c) {
  if (c > ' ' && c <= '~') return fmt::format("character '{}'", c);
  return fmt::format("byte 0x{:02X}: the text must be UTF-8, and plain ASCII outside comments",
                     static_cast<unsigned char>(c));
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string_view origin, const Lexicon& lexicon)
    : text_(text), origin_(origin) {
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  if (text.size() > kMaxTextBytes) {
    refuse({Kind::EndOfText, text_, 1, 1}, "the text is longer than the limit of 1 MiB");
  }
  scan(text_, lexicon);
}

void Lexer::scan(std::string_view text, const Lexicon& lexicon) {
  int line = 1;
  int open_brackets = 0;
  const char* line_start = text.data();
  // A line ends where its comment starts, so only ASCII comes before a token, and a column is a byte.
  const char* comment = nullptr;
  const auto token_here = [&](Kind kind, size_t length) {
    const char* start = comment == nullptr ? text.data() : comment;
    return Token{kind, {start, length}, line, static_cast<int>(start - line_start) + 1};
  };
  const auto line_is_open = [&] { return !tokens_.empty() && tokens_.back().kind != Kind::EndOfLine; };

  while (!text.empty()) {
    const char first = text.front();
    if (first == ' ' || first == '\t') {
      text.remove_prefix(1);
    } else if (first == '#') {
      comment = text.data();
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    } else if (first == '\r' || first == '\n') {
      if (line_is_open() && open_brackets <= 0 && !is_operator(tokens_.back())) {
        tokens_.push_back(token_here(Kind::EndOfLine, 0));
      }
      text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
      line_start = text.data();
      comment = nullptr;
      ++line;
    } else {
      Token token = token_here(Kind::Name, name_length(text, lexicon));
      if (token.text.empty()) {
        token = token_here(Kind::Integer, number_length(text));
        if (!std::ranges::all_of(token.text, is_digit)) token.kind = Kind::Real;
      }
      if (token.text.empty()) token = token_here(Kind::Punctuation, punctuation_length(text, lexicon));
      if (token.text.empty()) fail_at(token, "unexpected {}", describe_stray(first));

      if (is_operator(token) && !tokens_.empty() && !line_is_open()) tokens_.pop_back();
      open_brackets += static_cast<int>(opens(token)) - static_cast<int>(closes(token));
      tokens_.push_back(token);
      text.remove_prefix(token.text.size());
    }
  }
  if (line_is_open()) tokens_.push_back(token_here(Kind::EndOfLine, 0));
  tokens_.push_back(token_here(Kind::EndOfText, 0));
}

const Token& Lexer::peek(size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

const Token& Lexer::take() {
  const Token& token = peek();
  ++next_;
  return token;
}

bool Lexer::accept(std::string_view text) {
  if (!sees(text)) return false;
  take();
  return true;
}

void Lexer::skip_line_break() {
  if (sees(Kind::EndOfLine)) take();
}

const Token& Lexer::expect(std::string_view text) {
  if (!sees(text)) fail_expected(fmt::format("'{}'", text));
  return take();
}

const Token& Lexer::expect(Kind kind, std::string_view what) {
  if (!sees(kind)) fail_expected(what);
  return take();
}

void Lexer::refuse(const Token& token, std::string_view message) const {
  const auto offset = static_cast<size_t>(token.text.data() - text_.data());
  const auto before = static_cast<size_t>(token.column - 1);
  fail("{}:{}:{}: {}\n{}", origin_, token.line, token.column, message,
       excerpt_with_caret(text_.substr(offset - before, before), text_.substr(offset)));
}

void Lexer::fail_expected(std::string_view what) const {
  fail_at(peek(), "expected {} but found {}", what, describe(peek()));
}

}  // namespace lw::inline base
