#include "frontend/lang/step_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lw::lang {
namespace {

using Kind = Token::Kind;

/// Fills a step's fields as its `syntax` walks them.
class FieldReader {
 public:
  FieldReader(Lexer& lexer, const std::function<Expr()>& number) : lexer_(&lexer), number_(&number) {}

  template <typename... Parts>
  void operator()(Parts&&... parts) {
    (read(std::forward<Parts>(parts)), ...);
  }

 private:
  void read(const char* word) { lexer_->expect(word); }
  void read(Symbol& name) { name = lexer_->expect(Kind::Name, "a name").text; }
  void read(std::string& word) { word = lexer_->expect(Kind::Name, "a name").text; }
  void read(Expr& number) { number = (*number_)(); }
  void read(std::vector<Symbol>& names) { read_list(names, Symbol()); }
  void read(std::vector<Expr>& numbers) { read_list(numbers, Expr(0)); }

  template <typename Item>
  void read_list(std::vector<Item>& items, const Item& blank) {
    // A stage of rank 0 has no loops or dimensions to list.
    const bool sees_condition =
        lexer_->sees("when") && !lexer_->sees(Kind::EndOfLine, 1) && !lexer_->sees(",", 1);
    if (lexer_->sees(Kind::EndOfLine) || sees_condition) return;
    read(items.emplace_back(blank));
    while (lexer_->accept(",")) read(items.emplace_back(blank));
  }

  Lexer* lexer_;
  const std::function<Expr()>* number_;
};

/// A step of each kind, in the order of the variant, and the word that each starts with.
struct StepKinds {
  template <size_t... Kinds>
  explicit StepKinds(std::index_sequence<Kinds...> /*kinds*/) : blanks{Step(std::in_place_index<Kinds>)...} {
    auto note = [&](const char* first, const auto&... /*rest*/) { words.emplace_back(first); };
    for (Step& blank : blanks) std::visit([&](auto& kind) { kind.syntax(note); }, blank);
  }

  std::vector<Step> blanks;
  std::vector<std::string_view> words;
};

const StepKinds& step_kinds() {
  static const StepKinds kinds{std::make_index_sequence<std::variant_size_v<Step>>()};
  return kinds;
}

}  // namespace

bool is_step_word(std::string_view word) { return std::ranges::count(step_kinds().words, word) > 0; }

Step read_step(Lexer& lexer, const std::function<Expr()>& number) {
  const StepKinds& kinds = step_kinds();
  const auto word = std::ranges::find(kinds.words, lexer.peek().text);
  if (lexer.sees("variant"))
    lexer.fail_at(lexer.peek(),
                  "a schedule for a variant stands apart from its kernel: give it as a schedule file");
  if (word == kinds.words.end())
    lexer.fail_expected(fmt::format("a step ({})", fmt::join(kinds.words, ", ")));
  Step step = kinds.blanks[word - kinds.words.begin()];
  FieldReader reader(lexer, number);
  std::visit([&](auto& kind) { kind.syntax(reader); }, step);
  return step;
}

}  // namespace lw::lang
