#include "frontend/lang/kernel_sizes.h"
#include <algorithm>
#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/lang/parse_stage.h"
#include "frontend/lang/sections.h"

namespace lw::lang {
namespace {

// A power of two that is not tiny suits most kernels. Only names and types are read at this size.
constexpr int64_t kExampleSize = 16;

using Frees = KernelSizes::Frees;

/// Reads the lines of sizes and inputs, with a variable for each size that may be free.
class HeadReader {
 public:
  HeadReader(Lexer& lexer, const std::map<std::string, int64_t>& given, const Frees& frees)
      : lexer_(lexer), given_(given), frees_(frees) {
    int repeats = 0;
    while (!lexer.sees(Token::Kind::EndOfText) && !sees_schedule_heading(lexer)) {
      if (lexer.sees("end") && lexer.sees(Token::Kind::EndOfLine, 1)) --repeats;
      if (repeats == 0) read_line();
      for (; !lexer.sees(Token::Kind::EndOfLine) && !lexer.sees(Token::Kind::EndOfText); lexer.take())
        repeats += lexer.sees("repeat") && lexer.sees(Token::Kind::Name, 1) && lexer.sees("in", 2) ? 1 : 0;
      lexer.take();
    }
  }

  std::set<std::string> names;
  /// With the values that they are declared with.
  std::map<Symbol, std::optional<int64_t>> candidates;
  std::vector<std::pair<Symbol, Sizes>> inputs;

 private:
  void read_line() {
    const size_t start = lexer_.position();
    try {
      if (accept_keyword(lexer_, "size")) {
        do read_size();
        while (lexer_.accept(","));
      } else if (accept_keyword(lexer_, "let")) {
        do read_constant();
        while (lexer_.accept(","));
      } else if (accept_keyword(lexer_, "input") || accept_keyword(lexer_, "const")) {
        read_input();
      }
    } catch (const Error&) {
      // Reading the whole text will say what is wrong, if anything is. The line's sizes keep their names.
      for (lexer_.go_to(start); !lexer_.sees(Token::Kind::EndOfLine) && !lexer_.sees(Token::Kind::EndOfText);
           lexer_.take()) {
        if (lexer_.peek(0).kind == Token::Kind::Name && lexer_.sees("=", 1))
          names.emplace(lexer_.peek().text);
      }
    }
  }

  void read_size() {
    const std::string name(lexer_.expect(Token::Kind::Name, "a name").text);
    names.insert(name);
    std::optional<Expr> value;
    bool is_derived = false;
    if (lexer_.accept("=")) {
      const size_t start = lexer_.position();
      value = ExpressionParser(lexer_, declarations_).size();
      const size_t end = lexer_.position();
      for (lexer_.go_to(start); lexer_.position() < end;)
        is_derived = declarations_.names.has_value(lexer_.take().text) || is_derived;
    }
    if (const auto given = given_.find(name); given != given_.end()) {
      value = given->second;
    } else if (!value || (frees_ && frees_(name) && !is_derived && value->as_integer())) {
      candidates.emplace(name, value ? value->as_integer() : std::nullopt);
      value = Expr::var(name);
    }
    declarations_.names.sizes.emplace(name, *value);
  }

  void read_constant() {
    const std::string_view name = lexer_.take().text;
    lexer_.expect("=");
    declarations_.names.constants.emplace(name, ExpressionParser(lexer_, declarations_).expression());
  }

  void read_input() {
    ExpressionParser parser(lexer_, declarations_);
    const Symbol name = parser.tensor_name("a name");
    lexer_.expect(":");
    parser.type();
    Sizes sizes;
    lexer_.list("[", "]", [&] { sizes.push_back(parser.size()); });
    // Such an input is passed flat.
    if (!lexer_.sees("strides")) inputs.emplace_back(name, std::move(sizes));
  }

  Lexer& lexer_;
  const std::map<std::string, int64_t>& given_;
  const Frees& frees_;
  Declarations declarations_;
};

/// The one size in a formula that `known` lacks, if the formula is a multiple of it plus known sizes.
std::optional<Symbol> decided_by(const Expr& formula, const std::set<Symbol>& known) {
  std::set<Symbol> unknown;
  visit(formula, [&](const Expr& part) {
    if (part.op() == Op::Var && !known.contains(part.name())) unknown.insert(part.name());
  });
  if (unknown.size() != 1 || Linear::of(formula).slope(*unknown.begin()).value_or(0) <= 0)
    return std::nullopt;
  return *unknown.begin();
}

}  // namespace

KernelSizes::KernelSizes(std::string_view text, std::string_view origin,
                         const std::map<std::string, int64_t>& given, const Frees& frees) {
  Lexer lexer(text, origin);
  const HeadReader head(lexer, given, frees);
  names_ = head.names;
  for (const auto& [name, value] : given) {
    if (names_.contains(name)) given_.emplace(name, value);
  }
  for (const auto& [name, value] : head.candidates) free_.emplace(name, value.value_or(kExampleSize));
  for (const auto& [input, sizes] : head.inputs) {
    for (size_t d = 0; d < sizes.size(); ++d) dimensions_.push_back({input, d, sizes[d]});
  }

  std::set<Symbol> known;
  for (size_t before = SIZE_MAX; known.size() != before;) {
    before = known.size();
    for (size_t i = 0; i < dimensions_.size(); ++i) {
      if (const std::optional<Symbol> size = decided_by(dimensions_[i].formula, known)) {
        known.insert(*size);
        deciders_.emplace_back(*size, i);
      }
    }
  }
  // Any other keeps its value. If it has none, reading the text says so.
  Substitution kept;
  for (const auto& [name, value] : head.candidates) {
    if (!known.contains(name) && value) kept.emplace_back(name, *value);
  }
  std::erase_if(free_, [&](const auto& size) { return !known.contains(size.first); });
  for (Dimension& dimension : dimensions_) dimension.formula = simplify(substitute(dimension.formula, kept));
}

GivenSizes KernelSizes::example() const {
  GivenSizes sizes = given_;
  for (const auto& [name, value] : free_) sizes.emplace(name.str(), value);
  return sizes;
}

std::optional<std::string> KernelSizes::name_of_dimension(Symbol input, size_t dimension) const {
  for (const Dimension& each : dimensions_) {
    if (each.input == input && each.position == dimension && is_open(each.formula))
      return to_text(each.formula);
  }
  return std::nullopt;
}

KernelSizes::Solution KernelSizes::solve(const std::map<Symbol, Sizes>& shapes) const {
  Solution solution{given_};
  Substitution values;
  for (const auto& [name, decider] : deciders_) {
    const auto& [input, position, formula] = dimensions_[decider];
    const Expr rest = substitute(substitute(formula, {{name, 0}}), values);
    const int64_t slope = Linear::of(formula).slope(name).value_or(1);
    const Expr multiple = shapes.at(input)[position] - rest;
    values.emplace_back(name, simplify(slope == 1 ? multiple : multiple / slope));
    solution.sizes.emplace(name.str(), values.back().second);
    solution.conditions.push_back(simplify(values.back().second >= 0));
    if (solution.conditions.back() == boolean(false))
      fail("input '{}' is too small: its dimension {} is {}", input, position, to_text(formula));
  }
  for (const auto& [input, position, formula] : dimensions_) {
    const Expr& actual = shapes.at(input)[position];
    const Expr expected = simplify(substitute(formula, values));
    solution.conditions.push_back(simplify(equal(actual, expected)));
    if (solution.conditions.back() != boolean(false)) continue;
    std::vector<std::string> reasons;
    for (const auto& [name, decider] : deciders_) {
      if (mentions(formula, name))
        reasons.push_back(fmt::format("input '{}' makes {} = {}", dimensions_[decider].input, name,
                                      to_text(solution.sizes.at(name.str()))));
    }
    fail("input '{}' has the extent {} in dimension {}, which is declared as {}; {}", input, to_text(actual),
         position, to_text(formula), fmt::join(reasons, ", and "));
  }
  std::erase(solution.conditions, boolean(true));
  return solution;
}

}  // namespace lw::lang
