#include "support/space/expression/scanner.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "support/base/lexer.h"
#include "support/space/expression/excerpt.h"

namespace lw::space {
namespace {

using std::size_t;
using TokenKind = Scanner::Token::Kind;

constexpr std::array<std::string_view, 10> kPairs{"**", "//", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||"};
constexpr std::string_view kSingles = "()[],.:=!<>+-*/%&|^~";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c); }
bool is_plain(char c) { return c >= ' ' && c <= '~'; }

int base_of(std::string_view number) {
  if (number.size() < 2 || number[0] != '0') return 10;
  switch (number[1] | ' ') {
    case 'x': return 16;
    case 'o': return 8;
    case 'b': return 2;
    default: return 10;
  }
}

/// An underscore stands between two digits, or between a base's letter and a digit.
bool has_stray_underscore(std::string_view number, int base) {
  const auto is_figure = [&](char c) { return base == 10 ? is_digit(c) : c != '_'; };
  for (size_t i = number.find('_'); i != std::string_view::npos; i = number.find('_', i + 1)) {
    if (i + 1 == number.size() || !is_figure(number[i - 1]) || !is_figure(number[i + 1])) return true;
  }
  return false;
}

}  // namespace

Scanner::Scanner(std::string_view text) : text_(text), rest_(text) {
  if (text.size() > lw::kMaxTextBytes) fail_at(text, "the expression is longer than the limit of 1 MiB");
  advance();
}

void Scanner::advance() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  next_ = scan();
  rest_.remove_prefix(next_.text.size());
}

Scanner::Token Scanner::scan() const {
  if (rest_.empty()) return {TokenKind::End, rest_};
  const char first = rest_.front();
  if (is_digit(first) || (first == '.' && rest_.size() > 1 && is_digit(rest_[1]))) return scan_number();
  if (first == '"' || first == '\'') return scan_string();
  if (is_word(first)) {
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_word));
    if (word == "True" || word == "False") return {TokenKind::Literal, word, word == "True"};
    return {TokenKind::Word, word};
  }
  if (std::ranges::count(kPairs, rest_.substr(0, 2)) > 0) return {TokenKind::Punctuation, rest_.substr(0, 2)};
  if (kSingles.find(first) != std::string_view::npos) return {TokenKind::Punctuation, rest_.substr(0, 1)};
  if (is_plain(first)) fail_at(rest_, fmt::format("unexpected character '{}'", first));
  fail_at(rest_, fmt::format("unexpected byte 0x{:02X}: outside strings an expression is plain ASCII",
                             static_cast<unsigned char>(first)));
}

Scanner::Token Scanner::scan_number() const {
  const int base = base_of(rest_);
  const auto continues = [&](size_t i) {
    const bool signs_exponent = (rest_[i] == '+' || rest_[i] == '-') && (rest_[i - 1] | ' ') == 'e';
    return is_word(rest_[i]) || (base == 10 && (rest_[i] == '.' || signs_exponent));
  };
  size_t length = 1;
  while (length < rest_.size() && continues(length)) ++length;

  Token token{TokenKind::Literal, rest_.substr(0, length)};
  std::string digits(token.text.substr(base == 10 ? 0 : 2));
  std::erase(digits, '_');
  const auto read = [&](auto number, auto... options) {
    const char* const end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, number, options...);
    if (stop != end || error == std::errc::invalid_argument || has_stray_underscore(token.text, base)) {
      fail_at(token.text, "this is not a number");
    }
    if (error != std::errc{}) fail_at(token.text, "this number does not fit in 64 bits");
    token.literal = number;
  };
  if (base == 10 && digits.find_first_of(".eE") != std::string::npos) {
    read(0.0);
  } else {
    read(std::int64_t{0}, base);
    if (base == 10 && digits[0] == '0' && token.literal != Value(0)) {
      fail_at(token.text, "an integer cannot start with 0; an octal one starts with 0o");
    }
  }
  return token;
}

Scanner::Token Scanner::scan_string() const {
  constexpr std::string_view kEscapes = "\\'\"ntr";
  constexpr std::string_view kMeanings = "\\'\"\n\t\r";
  std::string contents;
  for (size_t i = 1; i < rest_.size() && rest_[i] != '\n'; ++i) {
    if (rest_[i] == rest_.front()) return {TokenKind::Literal, rest_.substr(0, i + 1), std::move(contents)};
    if (rest_[i] != '\\') {
      contents += rest_[i];
    } else if (++i < rest_.size()) {
      const size_t escape = kEscapes.find(rest_[i]);
      if (escape == std::string_view::npos) {
        fail_at(rest_.substr(i - 1), R"(unknown escape; there are \\, \', \", \n, \t and \r)");
      }
      contents += kMeanings[escape];
    }
  }
  fail_at(rest_, "this string has no closing quote");
}

Scanner::Token Scanner::take() {
  Token token = std::move(next_);
  advance();
  return token;
}

bool Scanner::accept(std::string_view text) {
  if (!sees(text)) return false;
  advance();
  return true;
}

void Scanner::expect(std::string_view text) {
  if (!accept(text)) fail_expected(fmt::format("'{}'", text));
}

void Scanner::fail_at(std::string_view place, std::string_view message) const {
  const auto offset = static_cast<size_t>(place.data() - text_.data());
  lw::fail("column {}: {}\n{}", column_at(text_, offset), message, excerpt_at(text_, offset));
}

void Scanner::fail_expected(std::string_view what) const {
  constexpr std::array<std::array<std::string_view, 2>, 4> kFromC{
      {{"&&", "and"}, {"||", "or"}, {"!", "not"}, {"=", "=="}}};
  for (const auto& [theirs, ours] : kFromC) {
    if (sees(theirs)) fail_at(next_.text, fmt::format("write '{}' instead of '{}'", ours, theirs));
  }
  std::string found = fmt::format("'{}'", next_.text.substr(0, 40));
  if (next_.kind == TokenKind::End) found = "the end";
  if (next_.text.ends_with('"') || next_.text.ends_with('\'')) found = "a string";
  fail_at(next_.text, fmt::format("expected {} but found {}", what, found));
}

}  // namespace lw::space
