#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "base/lexer.h"
#include "lang/parse.h"

namespace lw {
namespace {

/// Fills a step's fields as its `syntax` walks them.
class FieldReader {
 public:
  explicit FieldReader(Lexer& lexer) : lexer_(&lexer) {}

  template <typename... Parts>
  void operator()(Parts&&... parts) {
    (read(std::forward<Parts>(parts)), ...);
  }

 private:
  void read(const char* word) { lexer_->expect(word); }

  void read(Symbol& name) { name = lexer_->expect(Token::Kind::Name, "a name").text; }

  void read(Expr& number) {
    const bool negative = lexer_->accept("-");
    const Token& digits = lexer_->expect(Token::Kind::Integer, "a whole number");
    int64_t value = 0;
    if (std::from_chars(digits.text.begin(), digits.text.end(), value).ec != std::errc()) {
      lexer_->fail_at(digits, "the number does not fit in 64 bits");
    }
    number = negative ? -value : value;
  }

  void read(std::vector<Symbol>& names) { read_list(names, Symbol()); }
  void read(std::vector<Expr>& numbers) { read_list(numbers, Expr(0)); }

  template <typename Item>
  void read_list(std::vector<Item>& items, const Item& blank) {
    // A stage of rank 0 has no loops or dimensions to list.
    if (lexer_->sees(Token::Kind::EndOfLine)) return;
    read(items.emplace_back(blank));
    while (lexer_->accept(",")) read(items.emplace_back(blank));
  }

  Lexer* lexer_;
};

std::string_view first_word(Step step) {
  std::string_view word;
  auto note = [&](const char* first, const auto&... /*rest*/) { word = first; };
  std::visit([&](auto& kind) { kind.syntax(note); }, step);
  return word;
}

template <size_t... Kinds>
std::vector<Step> blank_steps(std::index_sequence<Kinds...> /*kinds*/) {
  return {Step(std::in_place_index<Kinds>)...};
}

Step blank_step_ahead(const Lexer& lexer) {
  static const std::vector<Step> blanks = blank_steps(std::make_index_sequence<std::variant_size_v<Step>>());
  std::vector<std::string_view> words;
  for (const Step& blank : blanks) {
    words.push_back(first_word(blank));
    if (lexer.sees(words.back())) return blank;
  }
  lexer.fail_expected(fmt::format("a step ({})", fmt::join(words, ", ")));
}

}  // namespace

Schedule parse_schedule(std::string_view text, std::string_view origin) {
  Lexer lexer(text, origin);
  FieldReader reader(lexer);
  Schedule schedule;
  while (!lexer.sees(Token::Kind::EndOfText)) {
    std::visit([&](auto& step) { step.syntax(reader); }, schedule.emplace_back(blank_step_ahead(lexer)));
    lexer.expect(Token::Kind::EndOfLine, "the end of the line");
  }
  return schedule;
}

}  // namespace lw
