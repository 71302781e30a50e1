#include "support/space/expression/syntax.h"

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_set>
#include <utility>

#include "support/base/error.h"
#include "support/space/expression/functions.h"
#include "support/space/expression/scanner.h"

namespace lw::space {
namespace {

using Kind = Expression::Kind;
using Token = Scanner::Token;

constexpr int kMostNesting = 100;
constexpr int kMostHeight = 1000;
constexpr std::size_t kMostCopiedNodes = 100'000;

struct Operator {
  std::string_view text;
  Kind kind;
  int precedence = 0;
};

constexpr std::array<Operator, 11> kArithmetic{{{"|", Kind::BitOr, 1},
                                                {"^", Kind::BitXor, 2},
                                                {"&", Kind::BitAnd, 3},
                                                {"<<", Kind::ShiftLeft, 4},
                                                {">>", Kind::ShiftRight, 4},
                                                {"+", Kind::Add, 5},
                                                {"-", Kind::Subtract, 5},
                                                {"*", Kind::Multiply, 6},
                                                {"/", Kind::Divide, 6},
                                                {"//", Kind::FloorDivide, 6},
                                                {"%", Kind::Modulo, 6}}};
constexpr std::array<Operator, 8> kComparisons{{{"==", Kind::Equal},
                                                {"!=", Kind::NotEqual},
                                                {"<", Kind::Less},
                                                {"<=", Kind::LessEqual},
                                                {">", Kind::Greater},
                                                {">=", Kind::GreaterEqual},
                                                {"in", Kind::In},
                                                {"not", Kind::In}}};
constexpr std::array<Operator, 3> kSigns{{{"-", Kind::Negate}, {"+", Kind::Positive}, {"~", Kind::Invert}}};
constexpr std::array<std::string_view, 10> kKeywords{"and",  "or",  "not", "in",     "if",
                                                     "else", "for", "is",  "lambda", "None"};

std::size_t node_count(const Expression& expression) {
  std::size_t count = 1 + (expression.name.size() / 64);
  if (const auto* text = std::get_if<std::string>(&expression.literal.variant())) count += text->size() / 64;
  for (const Expression& operand : expression.operands) count += node_count(operand);
  return count;
}

/// A method for each rule of Python's grammar, from the loosest to the tightest.
class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text) {}

  Expression whole() {
    Expression result = conditional();
    if (in_.sees(",")) result = sequence(Kind::Tuple, std::move(result), "");
    if (in_.peek().kind != Token::Kind::End) in_.fail_expected("an operator or the end");
    return result;
  }

 private:
  void add(Expression& parent, Expression operand) const {
    parent.height = std::max(parent.height, operand.height + 1);
    if (parent.height > kMostHeight) refuse("the expression chains more than the limit of 1000 operators");
    parent.operands.push_back(std::move(operand));
  }

  template <typename... Operands>
  [[nodiscard]] Expression make(Kind kind, Operands... operands) const {
    Expression result{kind};
    (add(result, std::move(operands)), ...);
    return result;
  }

  [[noreturn]] void refuse(std::string_view message) const { in_.fail_at(in_.peek().text, message); }

  [[nodiscard]] const Operator* next_among(std::span<const Operator> operators) const {
    const auto found = std::ranges::find(operators, in_.peek().text, &Operator::text);
    return found == operators.end() ? nullptr : &*found;
  }

  /// Every cycle of rules passes through here.
  template <typename Rule>
  Expression nested(Rule rule) {
    if (++nesting_ > kMostNesting) refuse("the expression nests deeper than the limit of 100 levels");
    Expression result = rule();
    --nesting_;
    return result;
  }
  Expression inner() {
    return nested([&] { return conditional(); });
  }

  Expression conditional() {
    Expression value = disjunction();
    if (!in_.accept("if")) return value;
    Expression condition = disjunction();
    in_.expect("else");
    return make(Kind::Conditional, std::move(condition), std::move(value), inner());
  }

  Expression disjunction() {
    Expression left = conjunction();
    while (in_.accept("or")) left = make(Kind::Or, std::move(left), conjunction());
    return left;
  }

  Expression conjunction() {
    Expression left = negation();
    while (in_.accept("and")) left = make(Kind::And, std::move(left), negation());
    return left;
  }

  Expression negation() {
    return in_.accept("not") ? make(Kind::Not, nested([&] { return negation(); })) : comparison();
  }

  Expression comparison() {
    Expression left = arithmetic(0);
    std::optional<Expression> chain;
    while (const Operator* comparer = next_among(kComparisons)) {
      const bool negated = in_.take().text == "not";
      if (negated) in_.expect("in");
      Expression right = arithmetic(0);
      Expression middle = next_among(kComparisons) == nullptr ? Expression() : copy(right);
      Expression link = make(comparer->kind, std::exchange(left, std::move(middle)), std::move(right));
      if (negated) link = make(Kind::Not, std::move(link));
      chain = chain ? make(Kind::And, std::move(*chain), std::move(link)) : std::move(link);
    }
    return chain ? std::move(*chain) : std::move(left);
  }

  /// Chains inside chains would double the tree at each level.
  Expression copy(const Expression& middle) {
    copied_nodes_ += node_count(middle);
    if (copied_nodes_ > kMostCopiedNodes) refuse("the chained comparisons are too large; join them by 'and'");
    return middle;
  }

  Expression arithmetic(int above) {
    Expression left = factor();
    for (const Operator* next = nullptr; (next = next_among(kArithmetic)) && next->precedence > above;) {
      in_.take();
      left = make(next->kind, std::move(left), arithmetic(next->precedence));
    }
    return left;
  }

  Expression factor() {
    const auto operand = [&] { return factor(); };
    if (const Operator* sign = next_among(kSigns)) {
      in_.take();
      return make(sign->kind, nested(operand));
    }
    Expression base = atom();
    while (in_.accept("[")) {
      base = make(Kind::Subscript, std::move(base), inner());
      in_.expect("]");
    }
    if (in_.accept("**")) return make(Kind::Power, std::move(base), nested(operand));
    return base;
  }

  Expression atom() {
    if (in_.peek().kind == Token::Kind::Literal) return {Kind::Literal, in_.take().literal};
    if (in_.accept("[")) return bracketed(Kind::List, "]");
    if (in_.accept("(")) return bracketed(Kind::Tuple, ")");
    std::string_view word = name("a value");
    if (word == "math" && in_.accept(".")) {
      Expression result = call(name("a function"));
      if (result.name != "pow") return result;
      // Unlike the built-in one, it works on floats.
      Expression& base = result.operands[0];
      base = make(Kind::Multiply, std::move(base), Expression{Kind::Literal, 1.0});
      return make(Kind::Power, std::move(base), std::move(result.operands[1]));
    }
    return in_.sees("(") ? call(word) : Expression{Kind::Name, {}, std::string(word)};
  }

  std::string_view name(std::string_view what) {
    if (in_.peek().kind != Token::Kind::Word || std::ranges::count(kKeywords, in_.peek().text) > 0) {
      in_.fail_expected(what);
    }
    return in_.take().text;
  }

  Expression call(std::string_view word) {
    const Function* function = find_function(word);
    if (function == nullptr) in_.fail_at(word, "unknown function; there are " + function_names());
    in_.expect("(");
    Expression result = bracketed(Kind::Call, ")");
    result.name = word;
    if (result.operands.size() < function->fewest || result.operands.size() > function->most) {
      in_.fail_at(word, fmt::format("{}() does not take {} argument(s)", word, result.operands.size()));
    }
    return result;
  }

  /// What follows an opening bracket.
  Expression bracketed(Kind kind, std::string_view close) {
    if (in_.accept(close)) return {kind};
    Expression result = inner();
    if (in_.sees("for")) {
      result = make(Kind::Comprehension, clauses(std::move(result)));
      if (kind == Kind::Call) result = make(kind, std::move(result));
    } else if (kind != Kind::Tuple || in_.sees(",")) {
      result = sequence(kind, std::move(result), close);
    }
    in_.expect(close);
    return result;
  }

  Expression sequence(Kind kind, Expression first, std::string_view close) {
    Expression result = make(kind, std::move(first));
    while (in_.accept(",") && !in_.sees(close)) add(result, inner());
    return result;
  }

  Expression clauses(Expression item) {
    if (!in_.sees("for") && !in_.sees("if")) return item;
    Expression clause{in_.take().text == "for" ? Kind::For : Kind::If};
    if (clause.kind == Kind::For) {
      clause.name = name("a name");
      in_.expect("in");
    }
    add(clause, nested([&] { return disjunction(); }));
    add(clause, nested([&] { return clauses(std::move(item)); }));
    return clause;
  }

  Scanner in_;
  int nesting_ = 0;
  std::size_t copied_nodes_ = 0;
};

struct FreeNames {
  void visit(const Expression& expression) {
    const std::string_view name = expression.name;
    if (expression.kind == Kind::For) {
      visit(expression.operands[0]);
      bound.push_back(name);
      visit(expression.operands[1]);
      bound.pop_back();
    } else if (expression.kind == Kind::Conditional) {
      for (const std::size_t i : {1, 0, 2}) visit(expression.operands[i]);
    } else if (expression.kind != Kind::Name) {
      for (const Expression& operand : expression.operands) visit(operand);
    } else if (std::ranges::count(bound, name) == 0 && seen.insert(name).second) {
      found.emplace_back(name);
    }
  }

  std::vector<std::string_view> bound;
  std::unordered_set<std::string_view> seen;
  std::vector<std::string> found;
};

}  // namespace

Expression parse_expression(std::string_view text) { return Parser(text).whole(); }

std::vector<std::string> names_in(const Expression& expression) {
  FreeNames names;
  names.visit(expression);
  return std::move(names.found);
}

}  // namespace lw::space
