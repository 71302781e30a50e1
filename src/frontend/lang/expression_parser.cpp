#include "frontend/lang/expression_parser.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "compiler/ir/reads.h"
#include "compiler/ir/traverse.h"
#include "frontend/lang/derived_functions.h"

namespace lw::lang {
namespace {

using Kind = Token::Kind;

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
  return fmt::format("{}, clamp, {}", fmt::join(names, ", "), fmt::join(kDerivedFunctions, ", "));
}

/// An element of an integer tensor, as it stands or converted.
bool is_element(const Expr& index) {
  return index.is_load() ||
         (index.op() == Op::Cast && index.arg(0).is_load() && is_integer(index.arg(0).type()));
}

}  // namespace

void ExpressionParser::define(std::vector<Symbol> outputs, std::vector<DType> types,
                              const LaterStages& later) {
  outputs_ = std::move(outputs);
  output_types_ = std::move(types);
  output_sizes_ = sizes_of(axes_);
  later_ = &later;
}

Token ExpressionParser::place_of(const Expr& load, const Token& otherwise) const {
  const auto& places = declarations_->places_of_reads;
  const auto found =
      std::ranges::find_if(places, [&](const auto& read) { return read.first.id() == load.id(); });
  return found == places.end() ? otherwise : found->second;
}

const Term* ExpressionParser::find_local(std::string_view name) const {
  for (const auto& [known, value] : std::span(locals_).subspan(first_visible_)) {
    if (known == name) return &value;
  }
  return nullptr;
}

bool ExpressionParser::is_known(std::string_view name) const {
  return find_local(name) != nullptr || declarations_->names.has_value(name);
}

const Token& ExpressionParser::new_name() {
  const Token& name = lexer_->expect(Kind::Name, "a name");
  if (declarations_->names.sizes.contains(name.text))
    lexer_->fail_at(name, "{} is already a size", name.text);
  if (is_known(name.text)) {
    const bool is_axis = std::ranges::count(axes_, Symbol(name.text), &Axis::name) > 0;
    lexer_->fail_at(name, "{} is already in use here{}", name.text,
                    is_axis && reductions_around_ > 0
                        ? "; a reduction runs to the end of its expression, unless it is in parentheses"
                        : "");
  }
  if (locals_.size() - first_visible_ == kMaxRank || axes_.size() == kMaxRank)
    lexer_->fail_at(name, "more axes and names than the limit of {}", kMaxRank);
  return name;
}

Symbol ExpressionParser::bind_variable(DType type) {
  const std::string name(new_name().text);
  locals_.emplace_back(name, Term(Expr::var(name, type)));
  return name;
}

Symbol ExpressionParser::tensor_name(std::string_view what) {
  std::string name(lexer_->expect(Kind::Name, what).text);
  for (const char* joint = ""; lexer_->accept("{"); joint = "_") {
    const Token& start = lexer_->peek();
    const int64_t number = whole_number();
    if (number < 0) lexer_->fail_at(start, "the number in a name cannot be negative, but this is {}", number);
    name += fmt::format("{}{}", joint, number);
    lexer_->expect("}");
  }
  return name;
}

int64_t ExpressionParser::whole_number() {
  const Token& start = lexer_->peek();
  const Term term = operators(info(Op::Add).precedence);
  return lexer_->located(start, [&] { return term.whole_number(); });
}

Expr ExpressionParser::size() {
  const Token& start = lexer_->peek();
  const Term term = operators(info(Op::Add).precedence);
  return lexer_->located(start, [&] { return term.as_size(); });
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

  if (sees_let()) return let();
  if (const std::optional<Fold> reduction = fold()) {
    const std::optional<Term> terms = written_out(start, *reduction);
    return terms ? *terms : hoist(start, *reduction);
  }
  if (lexer_->sees("[", 1) || lexer_->sees("{", 1)) return load();
  return lexer_->sees("(", 1) ? call() : variable();
}

Term ExpressionParser::unary(const OpInfo& operation) {
  const Token& sign = lexer_->take();
  const bool before_number = lexer_->sees(Kind::Integer) || lexer_->sees(Kind::Real) ||
                             (lexer_->sees("inf") && !lexer_->sees("[", 1) && find_local("inf") == nullptr);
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
  const Definitions& names = declarations_->names;
  const auto constant = names.constants.find(name.text);
  const Term* named = find_local(name.text);
  if (named == nullptr && constant != names.constants.end()) named = &constant->second;
  if (named != nullptr) {
    lexer_->located(name, [&] { declarations_->count_copy(*named); });
    return *named;
  }
  if (const auto size = names.sizes.find(name.text); size != names.sizes.end())
    return Term::size(size->second);
  if (name.text == "inf" || name.text == "nan") return Term::literal(std::string(name.text), true);
  if (name.text == "true" || name.text == "false") return Term(boolean(name.text == "true"));
  if (declarations_->find(name.text) != nullptr) {
    lexer_->fail_at(name, "{0} is a tensor: read an element with {0}[...]", name.text);
  }
  lexer_->fail_at(name, "{} is not {} or a size", name.text, variable_kind_);
}

bool ExpressionParser::sees_let() const {
  return lexer_->sees("let") && lexer_->sees(Kind::Name, 1) && lexer_->sees("=", 2);
}

void ExpressionParser::bind_let() {
  lexer_->take();
  do {
    std::string name(new_name().text);
    lexer_->expect("=");
    Term value = expression();
    locals_.emplace_back(std::move(name), std::move(value));
  } while (lexer_->accept(","));
  lexer_->skip_line_break();
  lexer_->expect("in");
  lexer_->skip_line_break();
}

Term ExpressionParser::let() {
  const size_t outer_locals = locals_.size();
  bind_let();
  Term result = expression();
  locals_.erase(locals_.begin() + static_cast<std::ptrdiff_t>(outer_locals), locals_.end());
  return result;
}

Expr ExpressionParser::checked(const Expr& index, const Expr& extent) {
  // A failed check goes on with element 0. Without one, a read is refused unless it never happens.
  if (extent == 0) return index;
  if (contains(extent, Op::Size)) declarations_->assumptions.push_back(extent >= 1);
  return check_index(index, extent);
}

/// A tile may run past an open size, where an index such as `N - 1 - i` would be negative.
Expr ExpressionParser::safe_in_slack(const Expr& index) const {
  const auto least = [&](Ranges ranges) {
    for (const Expr& guard : guards_) ranges.assume(guard);
    return ranges.by_combining(index).lo;
  };
  return least(ranges_of(axes_)) < 0 && least(ranges_within_bounds(axes_)) >= 0 ? maximum(index, 0) : index;
}

Term ExpressionParser::load() {
  const Token& start = lexer_->peek();
  const Symbol name = tensor_name("a name");
  // The sizes of a later stage are not known yet.
  std::vector<std::optional<Expr>> sizes;
  DType type{};
  if (const Tensor* tensor = declarations_->find(name)) {
    type = tensor->type;
    std::ranges::copy(declarations_->sizes_of(name), std::back_inserter(sizes));
  } else if (const auto own = std::ranges::find(outputs_, name); own != outputs_.end()) {
    if (output_types_.empty())
      lexer_->fail_at(start, "{0} reads itself, so it must state its type, as in {0}[...]: f32 = ...", name);
    type = output_types_[own - outputs_.begin()];
    sizes.assign(output_sizes_.begin(), output_sizes_.end());
  } else if (const LaterStage* later =
                 later_ != nullptr ? later_->find(start.text, name.str() != start.text, lexer_->position())
                                   : nullptr) {
    if (!later->type) {
      lexer_->fail_at(start,
                      "no tensor {0} is defined before this point; to be read here, {0} must state its "
                      "type, as in {0}[...]: f32 = ...",
                      name);
    }
    type = *later->type;
    sizes.resize(later->rank);
  } else {
    lexer_->fail_at(start, "no tensor {} is defined before this point", name);
  }

  std::vector<Term> indices;
  lexer_->list("[", "]", [&] { indices.push_back(expression()); });
  if (indices.size() != sizes.size()) {
    lexer_->fail_at(start, "{} has {} dimension{}, but is read with {} {}", name, sizes.size(),
                    sizes.size() == 1 ? "" : "s", indices.size(), indices.size() == 1 ? "index" : "indices");
  }
  Term read = lexer_->located(start, [&] {
    for (size_t d = 0; d < indices.size(); ++d) {
      const std::optional<Expr>& size = sizes[d];
      const Expr index = indices[d].as_index();
      if (contains(index, Op::Size)) indices[d] = indices[d].with(safe_in_slack(index));
      if (!size || !is_element(index)) continue;
      // A plain gather is checked without being asked, unless its index is seen to be in range.
      Ranges ranges;
      for (const Expr& guard : guards_) ranges.assume(guard);
      const Interval values = ranges.of(index);
      if (values.lo < 0 || values.hi >= Ranges().of(*size).lo)
        indices[d] = indices[d].with(checked(index, *size));
    }
    return Term::load(name, type, indices);
  });
  declarations_->places_of_reads.emplace_back(read.close(), start);
  return read;
}

std::vector<Term> ExpressionParser::arguments(const Token& name, size_t count) {
  std::vector<Term> values;
  lexer_->list("(", ")", [&] {
    const bool guarded = name.text == "select" && !values.empty();
    if (guarded) {
      guards_.push_back(lexer_->located(name, [&] {
        const Expr condition = values.front().close(DType::Bool);
        if (condition.type() != DType::Bool)
          fail("the condition of select is {}, not bool", name_of(condition.type()));
        return values.size() == 1 ? condition : !condition;
      }));
    }
    values.push_back(expression());
    if (guarded) guards_.pop_back();
  });
  if (values.size() != count)
    lexer_->fail_at(name, "{} takes {} operand{}, not {}", name.text, count, count == 1 ? "" : "s",
                    values.size());
  return values;
}

Term ExpressionParser::call() {
  const Token& name = lexer_->take();
  const auto& functions = declarations_->names.functions;
  if (const auto defined = functions.find(name.text); defined != functions.end())
    return call_defined(name, defined->second);
  if (const std::optional<DType> type = dtype_named(name.text)) {
    const Term value = arguments(name, 1).front();
    return lexer_->located(name, [&] { return Term::cast(*type, value); });
  }
  if (std::ranges::count(kDerivedFunctions, name.text) > 0) {
    const Term value = arguments(name, 1).front();
    return lexer_->located(name, [&] {
      if (name.text == "tan") declarations_->count_copy(value);
      return derived_function(name.text, value);
    });
  }
  if (name.text == "clamp") {
    const std::vector<Term> values = arguments(name, 3);
    return lexer_->located(name, [&] { return clamped(values[0], values[1], values[2]); });
  }
  if (name.text == "reduce") lexer_->fail_at(name, "reduce must be the whole right side of its stage");
  const OpInfo* function = find_function(name.text);
  if (function == nullptr)
    lexer_->fail_at(name, "{} is not one of the functions: {}", name.text, function_names());

  std::vector<Term> values = arguments(name, function->arity);
  return lexer_->located(name, [&] {
    if (function->op == Op::CheckIndex) {
      const Expr extent = values[1].is_open() ? values[1].as_size() : values[1].close();
      return values[0].with(checked(values[0].as_index(), extent));
    }
    return Term::apply(function->op, std::move(values));
  });
}

Term ExpressionParser::call_defined(const Token& name, const Function& function) {
  if (function.body >= visible_functions_end_)
    lexer_->fail_at(name, "a function can call only those that are defined before it, and {} is not",
                    name.text);
  std::vector<Term> values = arguments(name, function.parameters.size());
  const size_t call_end = lexer_->position();
  const size_t outer_visible = std::exchange(first_visible_, locals_.size());
  const size_t outer_functions = std::exchange(visible_functions_end_, function.body);
  for (size_t i = 0; i < values.size(); ++i)
    locals_.emplace_back(function.parameters[i], std::move(values[i]));

  lexer_->go_to(function.body);
  Term result = expression();
  if (!lexer_->sees(Kind::EndOfLine)) lexer_->fail_expected("an operator or the end of the line");
  lexer_->located(name, [&] { declarations_->count_tokens_read_again(lexer_->position() - function.body); });

  lexer_->go_to(call_end);
  locals_.erase(locals_.begin() + static_cast<std::ptrdiff_t>(first_visible_), locals_.end());
  first_visible_ = outer_visible;
  visible_functions_end_ = outer_functions;
  return result;
}

bool is_built_in_function(std::string_view name) {
  return find_function(name) != nullptr || dtype_named(name) ||
         std::ranges::count(kDerivedFunctions, name) > 0 || name == "clamp" || name == "sum" ||
         name == "product" || name == "reduce";
}

}  // namespace lw::lang
