#include "frontend/rewrite/language/syntax.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

namespace lw::rise {
namespace {

constexpr std::array<std::string_view, 7> kKeywords{"fun", "let", "in", "if", "or", "using", "inf"};
constexpr std::array<std::string_view, 5> kPunctuation{"|>", "<+", ";;", ";", "@"};

bool is_keyword(const Token& token) { return std::ranges::count(kKeywords, token.text) > 0; }

template <typename... Parts>
Syntax applied(const Token& token, Parts&&... parts) {
  Syntax application{Syntax::Kind::Application, token};
  (application.parts.push_back(std::forward<Parts>(parts)), ...);
  return application;
}

template <typename... Parts>
Syntax call(const Token& token, std::string_view primitive, Parts&&... arguments) {
  return applied(token, Syntax{Syntax::Kind::Primitive, token, primitive}, std::forward<Parts>(arguments)...);
}

Syntax function(const Token& parameter, Syntax body) {
  Syntax result{Syntax::Kind::Function, parameter, parameter.text};
  result.parts.push_back(std::move(body));
  return result;
}

class ExpressionReader {
 public:
  explicit ExpressionReader(Reader& reader) : reader_(reader) {}

  Syntax expression() {
    return reader_.nested([&] {
      const Token& token = reader_.peek();
      if (reader_.accept("fun")) {
        if (reader_.sees("=>")) reader_.fail_expected("a parameter");
        return read_function(reader_, "=>");
      }
      if (!reader_.accept("let")) return operators(0, operand(0));
      const Token& name = reader_.expect_name("a name");
      reader_.expect("=");
      Syntax value = expression();
      if (!reader_.accept_word("in")) reader_.fail_expected("'in'");
      return call(token, "let", function(name, expression()), std::move(value));
    });
  }

 private:
  struct Operator {
    std::string_view sign;
    int level;
    std::string_view primitive;
  };
  static constexpr std::array<Operator, 5> kOperators{
      {{"|>", 0, ""}, {"+", 1, "add"}, {"-", 1, "sub"}, {"*", 2, "mul"}, {"/", 2, "div"}}};

  Syntax operand(int level) {
    return level == kOperators.back().level ? negation() : operators(level + 1, operand(level + 1));
  }

  /// Each operator is a level of nesting, as it is in the tree.
  Syntax operators(int level, Syntax left) {
    const auto* found = std::ranges::find(kOperators, reader_.peek().text, &Operator::sign);
    if (found == kOperators.end() || found->level != level) return left;
    const Token& token = reader_.take();
    return reader_.nested([&] {
      Syntax right = operand(level);
      return operators(level, found->primitive.empty()
                                  ? applied(token, std::move(right), std::move(left))
                                  : call(token, found->primitive, std::move(left), std::move(right)));
    });
  }

  Syntax negation() {
    const Token& token = reader_.peek();
    if (reader_.accept("-")) return call(token, "neg", reader_.nested([&] { return negation(); }));
    Syntax application = applied(token, atom());
    while (sees_atom()) application.parts.push_back(atom());
    return application.parts.size() == 1 ? std::move(application.parts.front()) : std::move(application);
  }

  [[nodiscard]] bool sees_number() const {
    return reader_.sees(Token::Kind::Integer) || reader_.sees(Token::Kind::Real) || reader_.sees("inf");
  }

  [[nodiscard]] bool sees_atom() const {
    return sees_number() || reader_.sees("(") || reader_.sees("[") ||
           (reader_.sees(Token::Kind::Name) && !is_keyword(reader_.peek()));
  }

  Syntax atom() {
    if (!sees_atom()) reader_.fail_expected("an expression");
    const Token& token = reader_.peek();
    if (sees_number()) return {Syntax::Kind::Number, reader_.take()};
    if (reader_.sees(Token::Kind::Name)) return {Syntax::Kind::Name, token, reader_.take().text};
    if (reader_.sees("[")) {
      Syntax list{Syntax::Kind::List, token};
      reader_.list("[", "]", [&] { list.parts.push_back(expression()); });
      return list;
    }
    reader_.expect("(");
    Syntax inner = expression();
    if (reader_.accept(",")) inner = call(token, "makePair", std::move(inner), expression());
    reader_.expect(")");
    return inner;
  }

  Reader& reader_;
};

Size read_factor(Reader& reader, const IsSizeName& is_size) {
  if (reader.sees(Token::Kind::Integer)) return integer_of(reader, reader.take());
  if (reader.accept("(")) {
    Size inner = reader.nested([&] { return read_size(reader, is_size); });
    reader.expect(")");
    return inner;
  }
  const Token& name = reader.expect(Token::Kind::Name, "a size");
  if (!is_size(name.text)) reader.fail_at(name, "{} is not a size or a hole", name.text);
  return Size::named(name.text);
}

Size read_product(Reader& reader, const IsSizeName& is_size) {
  Size product = read_factor(reader, is_size);
  while (reader.sees("*") || reader.sees("/")) {
    const Token& sign = reader.take();
    const Size factor = read_factor(reader, is_size);
    product = reader.located(sign, [&] { return sign.text == "*" ? product * factor : product / factor; });
  }
  return product;
}

}  // namespace

Reader::Reader(std::string_view text, std::string_view origin)
    : Lexer(text, origin, {.punctuation = kPunctuation, .name_starts = "?"}) {}

bool Reader::accept_word(std::string_view word) {
  if (sees(Token::Kind::EndOfLine) && sees(word, 1)) take();
  if (!accept(word)) return false;
  skip_line_break();
  return true;
}

const Token& Reader::expect_name(std::string_view what) {
  if (is_keyword(peek()) || peek().text.starts_with('?')) fail_expected(what);
  return expect(Token::Kind::Name, what);
}

void Reader::expect_end() {
  skip_line_break();
  expect(Token::Kind::EndOfText, "the end of the text");
}

Syntax read_expression(Reader& reader) { return ExpressionReader(reader).expression(); }

Syntax read_function(Reader& reader, std::string_view arrow) {
  if (reader.accept(arrow)) return read_expression(reader);
  const Token& parameter = reader.expect_name(fmt::format("a parameter or '{}'", arrow));
  return function(parameter, reader.nested([&] { return read_function(reader, arrow); }));
}

int64_t integer_of(const Lexer& lexer, const Token& token) {
  int64_t value = 0;
  if (std::from_chars(token.text.begin(), token.text.end(), value).ec != std::errc() || value > kMaxElements)
    lexer.fail_at(token, "the number is beyond the limit of 2^40");
  return value;
}

Size read_size(Reader& reader, const IsSizeName& is_size) {
  Size sum = read_product(reader, is_size);
  while (reader.sees("+") || reader.sees("-")) {
    const Token& sign = reader.take();
    const Size term = read_product(reader, is_size);
    sum = reader.located(sign, [&] { return sign.text == "+" ? sum + term : sum - term; });
  }
  return sum;
}

Type read_type(Reader& reader, const IsSizeName& is_size) {
  constexpr size_t kMostDimensions = 32;
  const std::optional<DType> number = dtype_named(reader.peek().text);
  if (!number || *number == DType::Bool) reader.fail_expected("a type of numbers, such as f32");
  const Token& name = reader.take();
  std::vector<Size> lengths;
  if (reader.sees("[")) reader.list("[", "]", [&] { lengths.push_back(read_size(reader, is_size)); });
  if (lengths.size() > kMostDimensions)
    reader.fail_at(name, "the type has more dimensions than the limit of {}", kMostDimensions);
  Type type = Type::number(*number);
  for (const Size& length : std::views::reverse(lengths)) type = Type::array(length, type);
  return type;
}

}  // namespace lw::rise
