#include "compiler/ir/masks.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/linear.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

bool is_cast_condition(const Expr& value) {
  return value.op() == Op::Cast && value.arg(0).type() == DType::Bool;
}

/// A term as a select with `identity` on its second side, or as it is.
Expr as_masked(const Expr& term, Op combine, const Expr& identity) {
  if (combine == Op::Add && is_cast_condition(term))
    return select(term.arg(0), constant(term.type(), 1), identity);
  // With floats, a product with 0 may be NaN.
  if (combine == Op::Add && term.op() == Op::Mul && !is_float(term.type())) {
    for (const size_t side : {0, 1}) {
      if (is_cast_condition(term.arg(side)) && !contains(term, Op::CheckIndex))
        return select(term.arg(side).arg(0), term.arg(1 - side), identity);
    }
  }
  if (term.op() == Op::Select && term.arg(1) == identity && term.arg(2) != identity)
    return select(negation_of(term.arg(0)), term.arg(2), identity);
  return term;
}

bool names_element(const Expr& test, const Axis& axis) {
  return test.op() == Op::Eq && test.arg(0) == axis.var() && contains(test.arg(1), Op::Load) &&
         !mentions(test.arg(1), axis.name);
}

/// An equality of an axis, cast to an integer type that holds all its values, as one of i64 values.
Expr compared_as_index(const Expr& test, const Axis& axis) {
  const DType type = test.arg(0).type();
  if (is_float(type) || size_of(type) == size_of(DType::I64) ||
      axis.extent - 1 > Scalar::highest(type).integer()) {
    return test;
  }
  for (const size_t side : {0, 1}) {
    if (test.arg(side) == Expr::cast(type, axis.var()))
      return equal(axis.var(), Expr::cast(DType::I64, test.arg(1 - side)));
  }
  return test;
}

Expr with_axes_on_left(const Expr& condition, const std::vector<Axis>& axes) {
  if (condition.op() == Op::And)
    return condition.with(
        {with_axes_on_left(condition.arg(0), axes), with_axes_on_left(condition.arg(1), axes)});
  const auto is_named = [&](const Axis& axis) { return names_element(condition, axis); };
  if (condition.op() != Op::Eq || std::ranges::any_of(axes, is_named)) return condition;
  for (const Axis& axis : std::views::reverse(axes)) {
    const std::optional<Expr> value = solve_for(axis.name, compared_as_index(condition, axis));
    if (value && contains(*value, Op::Load)) return equal(axis.var(), *value);
  }
  return condition;
}

}  // namespace

void normalise_mask(Stage& stage) {
  const std::optional<Op> combine = stage.reduction ? stage.reduction->combiner.builtin() : std::nullopt;
  if (!stage.reduction || !combine) return;
  Expr& term = stage.values.front();
  term = as_masked(term, *combine, stage.reduction->combiner.initial.front());
  if (const std::optional<Expr> mask = mask_of(stage))
    term = term.with({with_axes_on_left(*mask, stage.axes), term.arg(1), term.arg(2)});
}

std::optional<Expr> mask_of(const Stage& stage) {
  const Expr& term = stage.values.front();
  if (!stage.reduction || term.op() != Op::Select ||
      term.arg(2) != stage.reduction->combiner.initial.front() || !stage.reduction->combiner.builtin()) {
    return std::nullopt;
  }
  return term.arg(0);
}

std::vector<Axis> scattered_axes(const Stage& stage) {
  const std::optional<Expr> mask = mask_of(stage);
  if (!mask) return {};
  const std::vector<Expr> tests = conjuncts_of(*mask);
  std::vector<Axis> axes = stage.axes;
  std::erase_if(axes, [&](const Axis& axis) {
    return std::ranges::none_of(tests, [&](const Expr& test) { return names_element(test, axis); });
  });
  return axes;
}

Expr negation_of(const Expr& condition) {
  const Op op = condition.op();
  if (op == Op::Not) return condition.arg(0);
  if (op == Op::Eq || op == Op::Ne) return Expr::make(op == Op::Eq ? Op::Ne : Op::Eq, condition.args());
  if (op == Op::Or) return negation_of(condition.arg(0)) && negation_of(condition.arg(1));
  // With floats, NaN fails both a comparison and its reverse.
  if ((op == Op::Lt || op == Op::Le) && !is_float(condition.arg(0).type()))
    return Expr::make(op == Op::Lt ? Op::Le : Op::Lt, {condition.arg(1), condition.arg(0)});
  return !condition;
}

std::optional<Expr> solve_for(Symbol variable, const Expr& equality) {
  if (equality.op() != Op::Eq || equality.arg(0).type() != DType::I64) return std::nullopt;
  Linear difference = Linear::of(equality.arg(0) - equality.arg(1));
  const int64_t slope = difference.slope(variable).value_or(0);
  if (slope != 1 && slope != -1) return std::nullopt;
  return Linear().add(difference.add_term(Expr::var(variable), -slope), -slope).expr();
}

}  // namespace lw::inline ir
