// The part of ExpressionParser that reads axes and reductions.

#include <algorithm>
#include <array>
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/lang/expression_parser.h"

namespace lw::lang {
namespace {

constexpr std::array<std::pair<std::string_view, Op>, 4> kFolds{
    {{"sum", Op::Add}, {"product", Op::Mul}, {"max", Op::Max}, {"min", Op::Min}}};

// Enough for a stencil of 3 by 3 by 3.
constexpr double kMostTermsWrittenOut = 27;

bool sees_comparison(const Lexer& lexer, size_t ahead) {
  return lexer.sees("<", ahead) || lexer.sees("<=", ahead);
}

bool is_safe_everywhere(const Declarations& declarations, const Stage& stage) {
  try {
    declarations.check(stage);
  } catch (const Error&) {
    return false;
  }
  return !contains(stage.values.front(), Op::CheckIndex);
}

/// Combines neighbours, and then the results, so that each term goes through few roundings.
Expr combined(Op op, std::span<const Expr> terms) {
  if (terms.size() == 1) return terms.front();
  const size_t half = terms.size() / 2;
  return Expr::make(op, {combined(op, terms.first(half)), combined(op, terms.subspan(half))});
}

}  // namespace

Expr ExpressionParser::bound(bool is_one_more) {
  const Token& start = lexer_->peek();
  Term term = operators(info(Op::Add).precedence);
  return lexer_->located(start, [&] {
    if (is_one_more)
      term = Term::apply(Op::Add, {term.is_open() ? term : Term(term.as_index()), Term::size(1)});
    const Expr value = term.is_open() ? term.as_size() : term.as_index();
    if (value.type() != DType::I64)
      fail("a range is made of integers, but this is {}", name_of(value.type()));
    return simplify(value);
  });
}

WrittenRange ExpressionParser::range() {
  const Token& start = lexer_->peek();
  const bool has_second_name = lexer_->sees(Token::Kind::Name, 2) && sees_comparison(*lexer_, 3);
  const bool starts_at_name = start.kind == Token::Kind::Name && !lexer_->sees("[", 1) &&
                              !lexer_->sees("(", 1) && !lexer_->sees("{", 1) &&
                              (!is_known(start.text) || (sees_comparison(*lexer_, 1) && !has_second_name));
  Expr first = 0;
  if (!starts_at_name) {
    first = bound(false);
    if (!sees_comparison(*lexer_, 0)) lexer_->fail_expected("'<' or '<=', and the name of an axis");
    if (lexer_->take().text == "<") first = simplify(first + 1);
  }
  const std::string text(new_name().text);
  if (!sees_comparison(*lexer_, 0)) lexer_->fail_expected(fmt::format("'<' and the extent of {}", text));
  const bool includes_end = lexer_->take().text == "<=";
  // A function's axis may have the name of one around its call.
  std::string name = text;
  while (std::ranges::count(axes_, Symbol(name), &Axis::name) > 0) name += '_';
  const Token& end = lexer_->peek();
  WrittenRange written{name, first, bound(includes_end)};
  if (written.is_from_data() && lexer_->accept("<="))
    written.most = simplify(size() + (includes_end ? 1 : 0));
  if (starts_at_name && declarations_->checks_reads) {
    if (written.end.as_integer().value_or(0) < 0)
      lexer_->fail_at(end, "the extent of {} is negative: {}", text, written.end.value().integer());
    if (!contains(written.end, Op::Var) && !written.is_from_data())
      declarations_->assumptions.push_back(written.end >= 0);
  }
  locals_.emplace_back(text, Term(Expr::var(name)));
  return written;
}

void ExpressionParser::bind(const AxisRange& range, Domain& domain) {
  locals_.back().second = Term(range.value);
  axes_.push_back(domain.axes.emplace_back(range.axis));
  for (const Expr& condition : range.conditions) guards_.push_back(domain.conditions.emplace_back(condition));
}

Domain ExpressionParser::bind_stage_axes() {
  Domain domain;
  lexer_->list("[", "]", [&] {
    const Token& start = lexer_->peek();
    const WrittenRange written = range();
    bind(lexer_->located(start, [&] { return range_of_stage(written, axes_); }), domain);
  });
  return domain;
}

void ExpressionParser::bind_reduction_axes(Domain& domain) {
  lexer_->list("(", ")", [&] {
    const Token& start = lexer_->peek();
    const WrittenRange written = range();
    const AxisRange own = lexer_->located(start, [&] {
      if (!written.is_from_data()) return range_of_reduction(written, axes_);
      if (written.most) return checked_range(written, *written.most);
      domain.unsettled.push_back(written);
      ++unsettled_;
      return AxisRange{{written.name, kMaxElements}, Expr::var(written.name)};
    });
    bind(own, domain);
  });
}

void ExpressionParser::settle(const Token& start, Domain& domain, std::vector<Expr> values) {
  for (const WrittenRange& written : domain.unsettled)
    values.insert(values.end(), {written.first, written.end});
  for (const WrittenRange& written : std::exchange(domain.unsettled, {})) {
    // A read under a select may be kept in bounds by its condition, so it must not shorten the range.
    std::optional<Expr> most;
    std::optional<Expr> most_if_guarded;
    for (const Expr& value : values) {
      const std::vector<Expr> certain = certain_loads(value);
      for (const Expr& load : loads_in(value)) {
        const bool is_own = std::ranges::count(outputs_, load.name()) > 0;
        if (!is_own && declarations_->find(load.name()) == nullptr) continue;
        const Sizes sizes = is_own ? output_sizes_ : declarations_->sizes_of(load.name());
        for (size_t d = 0; d < sizes.size(); ++d) {
          const std::optional<int64_t> offset = simplify(load.arg(d) - Expr::var(written.name)).as_integer();
          if (!offset) continue;
          const Expr room = sizes[d] - *offset;
          std::optional<Expr>& least = std::ranges::count(certain, load) > 0 ? most : most_if_guarded;
          least = simplify(least ? minimum(*least, room) : room);
        }
      }
    }
    if (!most) most = most_if_guarded;
    if (!most) {
      lexer_->fail_at(start,
                      "the range of {0} comes from data, and {0} indexes nothing: state the most that it "
                      "may end at, as in Ptr[i] <= {0} < Ptr[i + 1] <= 100",
                      written.name);
    }
    const AxisRange range = lexer_->located(start, [&] { return checked_range(written, *most); });
    *std::ranges::find(domain.axes, written.name, &Axis::name) = range.axis;
    std::ranges::copy(range.conditions, std::back_inserter(domain.conditions));
    --unsettled_;
  }
}

std::optional<Op> ExpressionParser::fold_ahead() const {
  constexpr size_t kLongestBound = 200;
  const auto* found =
      std::ranges::find_if(kFolds, [&](const auto& fold) { return lexer_->sees(fold.first); });
  if (found == kFolds.end() || !lexer_->sees("(", 1)) return std::nullopt;
  if (found->second == Op::Add || found->second == Op::Mul || lexer_->sees(")", 2)) return found->second;
  // `max(i <= k < K) x` reduces, since it has a new name, while `max(a, b)` and `max(i < 4, true)` are calls.
  int depth = 0;
  bool compares = false;
  for (size_t ahead = 2; ahead < kLongestBound && depth >= 0; ++ahead) {
    const Token& token = lexer_->peek(ahead);
    if (depth == 0 && (token.text == "," || token.text == "let")) break;
    depth += static_cast<int>(token.text == "(" || token.text == "[" || token.text == "{") -
             static_cast<int>(token.text == ")" || token.text == "]" || token.text == "}");
    const bool may_name_axis = depth == 0 && token.kind == Token::Kind::Name &&
                               sees_comparison(*lexer_, ahead + 1) &&
                               (ahead == 2 || sees_comparison(*lexer_, ahead - 1));
    if (may_name_axis && !is_known(token.text)) return found->second;
    compares = compares || may_name_axis;
  }
  // With one operand it is no call, so the name is a mistake that reading the axes will report.
  return depth < 0 && compares ? std::optional(found->second) : std::nullopt;
}

std::optional<Fold> ExpressionParser::fold() {
  const std::optional<Op> op = fold_ahead();
  if (!op) return std::nullopt;
  const Token& start = lexer_->peek();
  const size_t outer_locals = locals_.size();
  const size_t outer_axes = axes_.size();
  const size_t outer_guards = guards_.size();
  Domain domain;
  // A sum of a sum is one sum, which needs no tensor between the two.
  while (fold_ahead() == op) {
    lexer_->take();
    bind_reduction_axes(domain);
    lexer_->skip_line_break();
  }
  ++reductions_around_;
  Term value = expression();
  --reductions_around_;
  if (!domain.unsettled.empty())
    settle(start, domain, {lexer_->located(start, [&] { return value.close(); })});
  locals_.erase(locals_.begin() + static_cast<std::ptrdiff_t>(outer_locals), locals_.end());
  guards_.erase(guards_.begin() + static_cast<std::ptrdiff_t>(outer_guards), guards_.end());
  axes_.resize(outer_axes);
  // The terms may come in any order, and only the innermost loop is cut short by data.
  std::ranges::stable_partition(domain.axes, [&](const Axis& axis) {
    return std::ranges::none_of(domain.conditions, [&](const Expr& condition) {
      return contains(condition, Op::CheckIndex) && std::ranges::count(condition.args(), axis.var()) > 0;
    });
  });
  return Fold{*op, std::move(domain), std::move(value)};
}

std::optional<Term> ExpressionParser::written_out(const Token& start, const Fold& fold) {
  const std::vector<Axis>& axes = fold.domain.axes;
  const double count = points_of(axes);
  if (fold.value.is_open() || count == 0 || count > kMostTermsWrittenOut) return std::nullopt;
  const Expr value = fold.value.close();
  const Stage stage{.axes = axes, .values = {value}};
  // Sums of 16-bit floats are kept in a wider type.
  if (!declarations_->is_cyclic(stage) || is_half(value.type()) || stage.has_bounds()) return std::nullopt;
  return lexer_->located(start, [&] {
    std::vector<Expr> terms{
        masked({}, fold.domain.conditions, value, Combiner::of(fold.op, value.type()).initial.front())};
    declarations_->count_copy(Term(terms.front()), static_cast<int64_t>(count));
    for (const Axis& axis : axes) {
      for (const Expr& term : std::exchange(terms, {})) {
        for (int64_t index = 0; index < axis.extent; ++index)
          terms.push_back(substitute(term, {{axis.name, index}}));
      }
    }
    return fold.value.with(combined(fold.op, terms));
  });
}

Term ExpressionParser::hoist(const Token& start, const Fold& fold) {
  if (outputs_.empty()) lexer_->fail_at(start, "a reduction cannot stand here");
  if (unsettled_ > 0) {
    lexer_->fail_at(start,
                    "a range from data round another reduction must state the most that it may end at, "
                    "as in Ptr[i] <= k < Ptr[i + 1] <= 100");
  }
  const Symbol name = outputs_.front().dot(fmt::format("{}{}", start.text, hoisted_++));

  return located_by_read(start, [&] {
    const Expr value = fold.value.close();
    const Combiner combiner = Combiner::of(fold.op, value.type());
    const auto stage_under = [&](const std::vector<Expr>& guards) {
      const Expr term = masked(guards, fold.domain.conditions, value, combiner.initial.front());
      Stage stage{{name}, axes_, Reduction{fold.domain.axes, combiner}, {term}};
      // In a system, the order of the stages decides which axes it needs.
      if (!declarations_->is_cyclic(stage))
        std::erase_if(stage.axes, [&](const Axis& axis) { return !mentions(term, axis.name); });
      return stage;
    };

    Stage stage = stage_under({});
    // The selects around it come along only if they are needed, since they may bring more axes.
    if (!guards_.empty() && (declarations_->is_cyclic(stage) || !is_safe_everywhere(*declarations_, stage)))
      stage = stage_under(guards_);
    const Expr result = Expr::load(name, value.type(), vars_of(stage.axes));
    declarations_->add_stage({.stage = std::move(stage), .is_hoisted = true});
    return Term(result);
  });
}

}  // namespace lw::lang
