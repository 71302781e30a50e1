#include "frontend/lang/expression_parser.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "compiler/ir/traverse.h"
#include "frontend/lang/derived_functions.h"

namespace lw::lang {
namespace {

using Kind = Token::Kind;

constexpr std::array<std::pair<std::string_view, Op>, 4> kFolds{
    {{"sum", Op::Add}, {"product", Op::Mul}, {"max", Op::Max}, {"min", Op::Min}}};

const OpInfo* find_operator(std::string_view sign, size_t arity) {
  const auto found = std::ranges::find_if(operations(), [&](const OpInfo& operation) {
    return operation.precedence > 0 && operation.arity == arity && operation.spelling == sign;
  });
  return found == operations().end() ? nullptr : &*found;
}

const OpInfo* find_function(std::string_view name) {
  const auto found = std::ranges::find(operations(), name, &OpInfo::spelling);
  return found == operations().end() ? nullptr : &*found;
}

std::string function_names() {
  std::vector<std::string_view> names;
  for (const OpInfo& operation : operations()) {
    if (operation.precedence == 0) names.push_back(operation.spelling);
  }
  return fmt::format("{}, {}", fmt::join(names, ", "), fmt::join(kDerivedFunctions, ", "));
}

bool is_safe_everywhere(const Declarations& declarations, const Stage& stage) {
  try {
    declarations.check(stage);
  } catch (const Error&) {
    return false;
  }
  return !contains(stage.values.front(), Op::CheckIndex);
}

}  // namespace

void ExpressionParser::define(std::vector<Symbol> outputs, std::vector<DType> types) {
  outputs_ = std::move(outputs);
  output_types_ = std::move(types);
  output_rank_ = axes_.size();
}

Token ExpressionParser::place_of(const Expr& load, const Token& otherwise) const {
  const auto found =
      std::ranges::find_if(reads_, [&](const auto& read) { return read.first.id() == load.id(); });
  return found == reads_.end() ? otherwise : found->second;
}

const Expr* ExpressionParser::find_variable(std::string_view name) const {
  const auto found =
      std::ranges::find_if(variables_, [&](const Expr& known) { return known.name().str() == name; });
  return found == variables_.end() ? nullptr : &*found;
}

Symbol ExpressionParser::bind_variable(DType type) {
  const Token& name = lexer_->expect(Kind::Name, "a name");
  if (declarations_->sizes.contains(name.text)) lexer_->fail_at(name, "{} is already a size", name.text);
  if (find_variable(name.text) != nullptr) lexer_->fail_at(name, "{} is already in use here", name.text);
  if (variables_.size() == kMaxRank) lexer_->fail_at(name, "more axes than the limit of {}", kMaxRank);
  return variables_.emplace_back(Expr::var(name.text, type)).name();
}

std::vector<Axis> ExpressionParser::bind_axes(std::string_view open, std::string_view close) {
  std::vector<Axis> axes;
  lexer_->list(open, close, [&] {
    if (lexer_->sees(Kind::Integer) && (lexer_->sees("<", 1) || lexer_->sees("<=", 1))) {
      lexer_->fail_at(lexer_->peek(), "an axis starts at 0: give just its name and extent, as in i < 8");
    }
    const Symbol name = bind_variable(DType::I64);
    if (!lexer_->accept("<")) lexer_->fail_expected(fmt::format("'<' and the extent of {}", name));
    const Token& start = lexer_->peek();
    const int64_t extent = whole_number();
    if (extent < 0) lexer_->fail_at(start, "the extent of {} is negative: {}", name, extent);
    axes.push_back({name, extent});
    axes_.push_back(axes.back());
  });
  return axes;
}

int64_t ExpressionParser::whole_number() {
  const Token& start = lexer_->peek();
  const Term term = operators(info(Op::Add).precedence);
  return lexer_->located(start, [&] { return term.whole_number(); });
}

DType ExpressionParser::type() {
  const std::optional<DType> type = dtype_named(lexer_->peek().text);
  if (!type) lexer_->fail_expected("a type (f32, f64, f16, bf16, bool, i4 to i64, or u4 to u64)");
  lexer_->take();
  return *type;
}

Term ExpressionParser::operators(int least_precedence) {
  // Counted apart from a term's depth, which is known only on the way back out.
  if (++nesting_ > kMaxNesting) {
    lexer_->fail_at(lexer_->peek(), "the expression nests deeper than the limit of {}", kMaxNesting);
  }
  Term left = operand();
  bool after_comparison = false;
  while (true) {
    const Token& sign = lexer_->peek();
    const bool mirrored = sign.text == ">" || sign.text == ">=";
    const OpInfo* operation =
        mirrored ? &info(sign.text == ">" ? Op::Lt : Op::Le) : find_operator(sign.text, 2);
    if (operation == nullptr || operation->precedence < least_precedence) break;
    lexer_->take();

    std::vector<Term> sides;
    sides.push_back(std::move(left));
    sides.push_back(operators(operation->precedence + 1));
    const bool compares = operation->precedence == info(Op::Lt).precedence;
    if (compares && after_comparison && !sides.back().is(DType::Bool)) {
      lexer_->fail_at(sign, "comparisons do not chain: join them with &&, as in 0 < i && i < 7");
    }
    after_comparison = compares;
    if (mirrored) std::ranges::reverse(sides);
    left = lexer_->located(sign, [&] { return Term::apply(operation->op, std::move(sides)); });
  }
  --nesting_;
  return left;
}

Term ExpressionParser::operand() {
  const Token& start = lexer_->peek();
  if (lexer_->accept("(")) {
    Term inner = expression();
    lexer_->expect(")");
    return inner;
  }
  if (const OpInfo* operation = find_operator(start.text, 1)) return unary(*operation);
  if (start.kind == Kind::Integer || start.kind == Kind::Real) return number("");
  if (start.kind != Kind::Name) lexer_->fail_expected("an expression");

  if (const std::optional<Fold> reduction = fold()) return hoist(start, *reduction);
  if (lexer_->sees("[", 1)) return load();
  return lexer_->sees("(", 1) ? call() : variable();
}

Term ExpressionParser::unary(const OpInfo& operation) {
  const Token& sign = lexer_->take();
  const bool before_number =
      lexer_->sees(Kind::Integer) || lexer_->sees(Kind::Real) ||
      (lexer_->sees("inf") && !lexer_->sees("[", 1) && find_variable("inf") == nullptr);
  if (operation.op == Op::Neg && before_number) return number("-");
  std::vector<Term> value;
  value.push_back(operators(operation.precedence));
  return lexer_->located(sign, [&] { return Term::apply(operation.op, std::move(value)); });
}

Term ExpressionParser::number(std::string_view sign) {
  const Token& token = lexer_->take();
  return Term::literal(fmt::format("{}{}", sign, token.text), token.kind != Kind::Integer);
}

Term ExpressionParser::variable() {
  const Token& name = lexer_->take();
  if (const Expr* variable = find_variable(name.text)) return Term(*variable);
  if (const auto size = declarations_->sizes.find(name.text); size != declarations_->sizes.end()) {
    return Term::literal(std::to_string(size->second), false);
  }
  if (name.text == "inf" || name.text == "nan") return Term::literal(std::string(name.text), true);
  if (name.text == "true" || name.text == "false") return Term(boolean(name.text == "true"));
  if (declarations_->computation.find(name.text) != nullptr) {
    lexer_->fail_at(name, "{0} is a tensor: read an element with {0}[...]", name.text);
  }
  lexer_->fail_at(name, "{} is not {} or a size", name.text, variable_kind_);
}

Term ExpressionParser::load() {
  const Token& name = lexer_->take();
  const Tensor* tensor = declarations_->computation.find(name.text);
  const auto own = static_cast<size_t>(std::ranges::find(outputs_, Symbol(name.text)) - outputs_.begin());
  if (tensor == nullptr && own == outputs_.size()) {
    lexer_->fail_at(name, "no tensor {} is defined before this point", name.text);
  }
  if (tensor == nullptr && own >= output_types_.size()) {
    lexer_->fail_at(name, "{0} reads itself, so it must state its type, as in {0}[...]: f32 = ...",
                    name.text);
  }
  // A hoisted reduction may move the tensors.
  const DType type = tensor == nullptr ? output_types_[own] : tensor->type;
  const size_t rank = tensor == nullptr ? output_rank_ : tensor->shape.size();

  std::vector<Term> indices;
  lexer_->list("[", "]", [&] { indices.push_back(expression()); });
  if (indices.size() != rank) {
    lexer_->fail_at(name, "{} has {} dimension{}, but is read with {} {}", name.text, rank,
                    rank == 1 ? "" : "s", indices.size(), indices.size() == 1 ? "index" : "indices");
  }
  Term read = lexer_->located(name, [&] { return Term::load(name.text, type, indices); });
  reads_.emplace_back(read.close(), name);
  return read;
}

Term ExpressionParser::call() {
  const Token& name = lexer_->take();
  const std::optional<DType> type = dtype_named(name.text);
  if (type || std::ranges::count(kDerivedFunctions, name.text) > 0) {
    lexer_->expect("(");
    const Term value = expression();
    lexer_->expect(")");
    if (type) return lexer_->located(name, [&, to = *type] { return Term::cast(to, value); });
    return lexer_->located(name,
                           [&] { return derived_function(name.text, value, declarations_->repeated_nodes); });
  }
  if (name.text == "reduce") lexer_->fail_at(name, "reduce must be the whole right side of its stage");
  const OpInfo* function = find_function(name.text);
  if (function == nullptr)
    lexer_->fail_at(name, "{} is not one of the functions: {}", name.text, function_names());

  std::vector<Term> arguments;
  lexer_->list("(", ")", [&] {
    const bool guarded = function->op == Op::Select && !arguments.empty();
    if (guarded) {
      guards_.push_back(lexer_->located(name, [&] {
        const Expr condition = arguments.front().close(DType::Bool);
        if (condition.type() != DType::Bool)
          fail("the condition of select is {}, not bool", name_of(condition.type()));
        return arguments.size() == 1 ? condition : !condition;
      }));
    }
    arguments.push_back(expression());
    if (guarded) guards_.pop_back();
  });
  return lexer_->located(name, [&] { return Term::apply(function->op, std::move(arguments)); });
}

std::optional<Op> ExpressionParser::fold_ahead() const {
  const auto* found =
      std::ranges::find_if(kFolds, [&](const auto& fold) { return lexer_->sees(fold.first); });
  if (found == kFolds.end() || !lexer_->sees("(", 1)) return std::nullopt;
  // `max(k < K) x` reduces, while `max(a, b)` and `max(i < 4, true)` are calls.
  const bool opens_an_axis = lexer_->sees(Kind::Name, 2) && lexer_->sees("<", 3) &&
                             find_variable(lexer_->peek(2).text) == nullptr &&
                             !declarations_->sizes.contains(lexer_->peek(2).text);
  if (find_function(found->first) != nullptr && !opens_an_axis && !lexer_->sees(")", 2)) return std::nullopt;
  return found->second;
}

std::optional<Fold> ExpressionParser::fold() {
  const std::optional<Op> op = fold_ahead();
  if (!op) return std::nullopt;
  const size_t outer_variables = variables_.size();
  const size_t outer_axes = axes_.size();
  std::vector<Axis> axes;
  // A sum of a sum is one sum, which needs no tensor between the two.
  while (fold_ahead() == op) {
    lexer_->take();
    std::ranges::copy(bind_axes("(", ")"), std::back_inserter(axes));
    lexer_->skip_line_break();
  }
  Term value = expression();
  variables_.erase(variables_.begin() + static_cast<std::ptrdiff_t>(outer_variables), variables_.end());
  axes_.resize(outer_axes);
  return Fold{*op, std::move(axes), std::move(value)};
}

Term ExpressionParser::hoist(const Token& start, const Fold& fold) {
  if (outputs_.empty()) lexer_->fail_at(start, "a reduction cannot stand here");
  const Symbol name = outputs_.front().dot(fmt::format("{}{}", start.text, hoisted_++));

  return located_by_read(start, [&] {
    const Expr value = fold.value.close();
    const Combiner combiner = Combiner::of(fold.op, value.type());
    const auto stage_of = [&](const Expr& element) {
      Stage stage{{name}, {}, Reduction{fold.axes, combiner}, {element}};
      std::ranges::copy_if(axes_, std::back_inserter(stage.axes),
                           [&](const Axis& axis) { return mentions(element, axis.name); });
      for (const Symbol output : outputs_) {
        if (stage.reads(output)) fail("a reduction cannot read {}, which it helps to define", output);
      }
      return stage;
    };

    Stage stage = stage_of(value);
    // The selects around it come along only if they are needed, since they may bring more axes.
    if (!guards_.empty() && !is_safe_everywhere(*declarations_, stage)) {
      Expr guarded = value;
      for (const Expr& guard : std::views::reverse(guards_))
        guarded = select(guard, guarded, combiner.initial.front());
      stage = stage_of(guarded);
    }
    const Expr result = Expr::load(name, value.type(), vars_of(stage.axes));
    declarations_->add_stage(std::move(stage));
    return Term(result);
  });
}

}  // namespace lw::lang
