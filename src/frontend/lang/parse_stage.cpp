#include "frontend/lang/parse_stage.h"
#include <algorithm>

namespace lw::lang {
namespace {

class StageParser {
 public:
  StageParser(Lexer& lexer, Declarations& declarations)
      : lexer_(&lexer), declarations_(&declarations), expressions_(lexer, declarations) {}

  void parse(const LaterStages& later) {
    const Token& start = lexer_->peek();
    result_name();
    while (lexer_->accept(",")) result_name();
    Domain domain = expressions_.bind_stage_axes();
    stage_.axes = std::move(domain.axes);
    conditions_ = std::move(domain.conditions);
    if (lexer_->sees(":")) stated_types();
    const std::optional<Shape> strides = read_strides(*lexer_, expressions_);
    lexer_->expect("=");
    expressions_.define(stage_.outputs, types_, later);
    right_side();
    if (!lexer_->sees(Token::Kind::EndOfLine)) lexer_->fail_expected("an operator or the end of the line");

    // Outside its ranges, a tensor is zero.
    for (Expr& value : stage_.values) value = masked({}, conditions_, value, constant(value.type(), 0));
    expressions_.located_by_read(start,
                                 [&] { declarations_->add_stage({std::move(stage_), strides, outputs_}); });
  }

 private:
  void result_name() {
    const bool is_output = accept_keyword(*lexer_, "output");
    const Token& start = lexer_->peek();
    const Symbol name = expressions_.tensor_name("size, input, const, table, output or a stage's name");
    if (declarations_->find(name) != nullptr) lexer_->fail_at(start, "{} is defined twice", name);
    stage_.outputs.push_back(name);
    if (is_output) outputs_.push_back(name);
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
    } else if (std::optional<Fold> fold = conditions_.empty() ? expressions_.fold() : std::nullopt) {
      built_in_reduction(start, std::move(*fold));
    } else {
      stage_.values = {close(start, expressions_.expression(), types_, 0)};
    }
  }

  void built_in_reduction(const Token& start, Fold fold) {
    const std::optional<Term> terms = expressions_.written_out(start, fold);
    stage_.values = {close(start, terms.value_or(fold.value), types_, 0)};
    if (terms) return;
    Expr& term = stage_.values.front();
    const Combiner combiner = lexer_->located(start, [&] { return Combiner::of(fold.op, term.type()); });
    term = masked({}, fold.domain.conditions, term, combiner.initial.front());
    stage_.reduction = Reduction{std::move(fold.domain.axes), combiner};
  }

  void general_reduction() {
    const Token& start = lexer_->take();
    if (!conditions_.empty())
      lexer_->fail_at(start,
                      "the axes of a stage that uses reduce must all start at 0, and have fixed extents");
    Domain domain;
    expressions_.bind_reduction_axes(domain);
    lexer_->skip_line_break();
    stage_.values = tuple(expressions_, {});
    expressions_.settle(start, domain, stage_.values);
    Reduction reduction{.axes = domain.axes};
    Combiner& combiner = reduction.combiner;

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
    if (!domain.conditions.empty()) skip_points_outside(domain.conditions, combiner);
    stage_.reduction = std::move(reduction);
  }

  /// A combiner of the user's has no value that changes nothing, so a further member of the tuple tells it
  /// which points to pass over.
  void skip_points_outside(const std::vector<Expr>& conditions, Combiner& combiner) {
    const Expr counts = Expr::var(stage_.name().dot("counts"), DType::Bool);
    for (size_t i = 0; i < stage_.values.size(); ++i) {
      Expr& value = stage_.values[i];
      value = masked({}, conditions, value, constant(value.type(), 0));
      combiner.result[i] =
          select(counts, combiner.result[i], Expr::var(combiner.accumulated[i], combiner.initial[i].type()));
    }
    stage_.values.push_back(stage_.values.front().arg(0));
    stage_.outputs.push_back(counts.name());
    combiner.initial.push_back(boolean(false));
    combiner.accumulated.push_back(stage_.name().dot("counted"));
    combiner.next.push_back(counts.name());
    combiner.result.push_back(Expr::var(combiner.accumulated.back(), DType::Bool));
  }

  /// A value for each of the stage's results. `types` may be empty.
  std::vector<Expr> tuple(ExpressionParser& parser, const std::vector<DType>& types) {
    while (parser.sees_let()) parser.bind_let();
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
  /// Of its axes' ranges.
  std::vector<Expr> conditions_;
  /// Those of the stage's results that are marked `output`.
  std::vector<Symbol> outputs_;
  /// Empty unless they are stated.
  std::vector<DType> types_;
};

}  // namespace

Shape read_numbers(Lexer& lexer, ExpressionParser& expressions) {
  Shape numbers;
  lexer.list("[", "]", [&] { numbers.push_back(expressions.whole_number()); });
  return numbers;
}

std::optional<Shape> read_strides(Lexer& lexer, ExpressionParser& expressions) {
  if (!lexer.accept("strides")) return std::nullopt;
  return read_numbers(lexer, expressions);
}

void parse_stage(Lexer& lexer, Declarations& declarations, const LaterStages& later) {
  StageParser(lexer, declarations).parse(later);
}

}  // namespace lw::lang
