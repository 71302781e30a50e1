#include <algorithm>

#include "frontend/lang/expression_parser.h"
#include "frontend/lang/hint_reader.h"
#include "frontend/lang/parse.h"
#include "frontend/lang/sections.h"
#include "frontend/lang/step_reader.h"
#include "frontend/lang/table.h"
#include "support/base/lexer.h"

namespace lw::lang {
namespace {

using Kind = Token::Kind;
using Sizes = std::map<std::string, int64_t>;

/// Keywords are not reserved: one is told from a tensor's name by the name that follows it.
bool accept_keyword(Lexer& lexer, std::string_view word) {
  return lexer.sees(Kind::Name, 1) && lexer.accept(word);
}

Shape read_numbers(Lexer& lexer, ExpressionParser& expressions) {
  Shape numbers;
  lexer.list("[", "]", [&] { numbers.push_back(expressions.whole_number()); });
  return numbers;
}

std::optional<Shape> read_strides(Lexer& lexer, ExpressionParser& expressions) {
  if (!lexer.accept("strides")) return std::nullopt;
  return read_numbers(lexer, expressions);
}

/// Reads one stage.
class StageParser {
 public:
  StageParser(Lexer& lexer, Declarations& declarations)
      : lexer_(&lexer), declarations_(&declarations), expressions_(lexer, declarations) {}

  void parse() {
    const Token& start = lexer_->peek();
    result_name();
    while (lexer_->accept(",")) result_name();
    stage_.axes = expressions_.bind_axes("[", "]");
    if (lexer_->sees(":")) stated_types();
    const std::optional<Shape> strides = read_strides(*lexer_, expressions_);
    lexer_->expect("=");
    expressions_.define(stage_.outputs, types_);
    right_side();
    if (!lexer_->sees(Kind::EndOfLine)) lexer_->fail_expected("an operator or the end of the line");

    expressions_.located_by_read(start, [&] { declarations_->add_stage(std::move(stage_), strides); });
    for (const Symbol name : outputs_) declarations_->computation.tensor(name).role = Role::Output;
  }

 private:
  void result_name() {
    const bool is_output = accept_keyword(*lexer_, "output");
    const Token& name = lexer_->expect(Kind::Name, "size, input, const, table, output or a stage's name");
    if (declarations_->computation.find(name.text) != nullptr) {
      lexer_->fail_at(name, "{} is defined twice", name.text);
    }
    stage_.outputs.emplace_back(name.text);
    if (is_output) outputs_.emplace_back(name.text);
  }

  void stated_types() {
    const Token& colon = lexer_->take();
    types_.push_back(expressions_.type());
    while (lexer_->accept(",")) types_.push_back(expressions_.type());
    if (types_.size() == 1) types_.resize(stage_.outputs.size(), DType{types_.front()});
    check_count(colon, types_.size());
  }

  void right_side() {
    const Token& start = lexer_->peek();
    if (lexer_->sees("reduce") && lexer_->sees("(", 1)) {
      general_reduction();
    } else if (stage_.outputs.size() > 1) {
      stage_.values = tuple(expressions_, types_);
    } else if (std::optional<Fold> fold = expressions_.fold()) {
      stage_.values = {close(start, fold->value, types_, 0)};
      const Op op = fold->op;
      stage_.reduction =
          Reduction{std::move(fold->axes),
                    lexer_->located(start, [&] { return Combiner::of(op, stage_.values[0].type()); })};
    } else {
      stage_.values = {close(start, expressions_.expression(), types_, 0)};
    }
  }

  void general_reduction() {
    lexer_->take();
    Reduction reduction{.axes = expressions_.bind_axes("(", ")")};
    Combiner& combiner = reduction.combiner;
    lexer_->skip_line_break();
    stage_.values = tuple(expressions_, {});

    // The combiner sees neither the axes nor the stage.
    ExpressionParser inside(*lexer_, *declarations_);
    lexer_->skip_line_break();
    lexer_->expect("from");
    combiner.initial = tuple(inside, types_);
    lexer_->skip_line_break();
    lexer_->expect("with");
    combiner.accumulated = parameters(inside, combiner.initial);
    lexer_->expect(",");
    combiner.next = parameters(inside, stage_.values);
    lexer_->expect("=>");
    std::vector<DType> accumulators(combiner.initial.size());
    std::ranges::transform(combiner.initial, accumulators.begin(), &Expr::type);
    combiner.result = tuple(inside, accumulators);
    stage_.reduction = std::move(reduction);
  }

  /// A value for each of the stage's results. `types` may be empty.
  std::vector<Expr> tuple(ExpressionParser& parser, const std::vector<DType>& types) {
    const Token& start = lexer_->peek();
    std::vector<Expr> values;
    lexer_->list("(", ")", [&] {
      const Token& item = lexer_->peek();
      values.push_back(close(item, parser.expression(), types, values.size()));
    });
    check_count(start, values.size());
    return values;
  }

  /// A new variable for each of `values`, of its type.
  std::vector<Symbol> parameters(ExpressionParser& parser, const std::vector<Expr>& values) {
    const Token& start = lexer_->peek();
    std::vector<Symbol> names;
    lexer_->list("(", ")", [&] {
      names.push_back(parser.bind_variable(values[std::min(names.size(), values.size() - 1)].type()));
    });
    check_count(start, names.size());
    return names;
  }

  [[nodiscard]] Expr close(const Token& start, const Term& term, const std::vector<DType>& types,
                           size_t position) const {
    return lexer_->located(start, [&] {
      if (position >= types.size()) return term.close();
      Expr value = term.close(types[position]);
      if (value.type() != types[position]) {
        fail("{} is {}, but this value is {}", stage_.outputs[position], name_of(types[position]),
             name_of(value.type()));
      }
      return value;
    });
  }

  void check_count(const Token& start, size_t count) const {
    if (count == stage_.outputs.size()) return;
    lexer_->fail_at(start, "expected one item for each of {}, but found {}", fmt::join(stage_.outputs, ", "),
                    count);
  }

  Lexer* lexer_;
  Declarations* declarations_;
  ExpressionParser expressions_;
  Stage stage_;
  /// Those of the stage's results that are marked `output`.
  std::vector<Symbol> outputs_;
  /// Empty unless they are stated.
  std::vector<DType> types_;
};

void parse_size(Lexer& lexer, Declarations& declarations, const Sizes& overrides) {
  const Token& name = lexer.expect(Kind::Name, "a size's name");
  lexer.expect("=");
  int64_t value = ExpressionParser(lexer, declarations).whole_number();
  if (const auto given = overrides.find(std::string(name.text)); given != overrides.end())
    value = given->second;
  if (!declarations.sizes.emplace(name.text, value).second)
    lexer.fail_at(name, "{} is defined twice", name.text);
}

void parse_input(Lexer& lexer, Declarations& declarations, Role role) {
  ExpressionParser expressions(lexer, declarations);
  const Token& name = lexer.take();
  lexer.expect(":");
  const DType type = expressions.type();
  const Shape shape = read_numbers(lexer, expressions);
  const std::optional<Shape> strides = read_strides(lexer, expressions);
  lexer.located(name, [&] { declarations.add_input(name.text, type, shape, role, strides); });
}

void parse_table(Lexer& lexer, Declarations& declarations) {
  ExpressionParser expressions(lexer, declarations);
  const Token& name = lexer.take();
  lexer.expect(":");
  const DType type = expressions.type();
  const Shape shape = read_numbers(lexer, expressions);
  lexer.expect("=");
  Stage stage = read_table(lexer, expressions, name, type, shape);
  lexer.located(name, [&] { declarations.add_stage(std::move(stage)); });
}

/// Two names in a row, the first of which is no keyword.
[[noreturn]] void refuse_first_word(const Lexer& lexer) {
  const Token& word = lexer.peek();
  if (is_step_word(word.text) || word.text == "hole" || word.text == "where") {
    lexer.fail_at(word, "{} belongs to a schedule: put the line 'schedule:' before it", word.text);
  }
  lexer.fail_expected(
      fmt::format("size, input, const, table or output before the name {:.40},", lexer.peek(1).text));
}

void parse_line(Lexer& lexer, Declarations& declarations, HintReader& hints, const Sizes& overrides) {
  if (accept_keyword(lexer, "size")) {
    parse_size(lexer, declarations, overrides);
    while (lexer.accept(",")) parse_size(lexer, declarations, overrides);
  } else if (accept_keyword(lexer, "input")) {
    parse_input(lexer, declarations, Role::Input);
  } else if (accept_keyword(lexer, "const")) {
    parse_input(lexer, declarations, Role::Constant);
  } else if (accept_keyword(lexer, "table")) {
    parse_table(lexer, declarations);
  } else if (accept_keyword(lexer, "hint")) {
    hints.read();
  } else if (lexer.sees(Kind::Name) && lexer.sees(Kind::Name, 1) && !lexer.sees("output")) {
    refuse_first_word(lexer);
  } else {
    StageParser(lexer, declarations).parse();
  }
  lexer.expect(Kind::EndOfLine, "the end of the line");
}

bool kernel_goes_on(const Lexer& lexer) {
  return !lexer.sees(Kind::EndOfText) && !sees_schedule_heading(lexer);
}

}  // namespace

Declarations read_kernel_section(Lexer& lexer, std::string_view origin, const Sizes& sizes) {
  Declarations declarations;
  HintReader hints(lexer, declarations.computation);
  while (kernel_goes_on(lexer)) parse_line(lexer, declarations, hints, sizes);
  for (const auto& [name, value] : sizes) {
    if (!declarations.sizes.contains(name)) fail("{} declares no size {}", origin, name);
  }
  if (std::ranges::count(declarations.computation.tensors, Role::Output, &Tensor::role) == 0) {
    lexer.fail_at(lexer.peek(), "there is no output: start a stage with the word output");
  }
  hints.check_inlining();
  return declarations;
}

Computation parse_computation(std::string_view text, std::string_view origin, const Sizes& sizes) {
  Lexer lexer(text, origin);
  return read_kernel_section(lexer, origin, sizes).computation;
}

std::vector<std::string> size_names(std::string_view text, std::string_view origin) {
  Lexer lexer(text, origin);
  std::vector<std::string> names;
  while (kernel_goes_on(lexer)) {
    const bool declares_sizes = accept_keyword(lexer, "size");
    for (; !lexer.sees(Kind::EndOfLine); lexer.take()) {
      if (declares_sizes && lexer.sees(Kind::Name) && lexer.sees("=", 1))
        names.emplace_back(lexer.peek().text);
    }
    lexer.take();
  }
  return names;
}

}  // namespace lw::lang
