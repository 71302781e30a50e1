#include "compiler/ir/borders.h"

#include <algorithm>

#include "compiler/ir/masks.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/arithmetic.h"

namespace lw::inline ir {
namespace {

// A shorter remainder counts through a small table or a tile, and has no interior to speak of.
constexpr int64_t kShortestWrap = 16;
// Each case can double those that follow.
constexpr int kMostNestedCases = 4;

bool may_be_border(const Expr& expr) {
  const Op op = expr.op();
  return expr.type() == DType::I64 && (op == Op::Abs || op == Op::Mod || op == Op::Select);
}

bool is_from_data(const Expr& expr) { return contains(expr, Op::Load) || contains(expr, Op::CheckIndex); }

/// The condition on which the simplifier could decide an operation, on either side.
std::optional<Expr> turning_point(const Expr& expr, const Ranges& ranges) {
  if (expr.op() == Op::Select) return slack_of(expr.arg(0)) ? std::optional(expr.arg(0)) : std::nullopt;
  const Interval values = ranges.of(expr.arg(0));
  if (!values.is_bounded()) return std::nullopt;
  if (expr.op() == Op::Abs) return expr.arg(0) < 0;
  const int64_t period = expr.arg(1).as_integer().value_or(0);
  if (period < kShortestWrap || values.hi - values.lo >= period + (period / 2)) return std::nullopt;
  return expr.arg(0) < (floor_div(values.lo, period) + 1) * period;
}

Expr in_cases(const Expr& given, const Ranges& ranges, const Substitution& middle, int depth = 0) {
  Expr index = simplify(given, ranges);
  std::optional<Expr> test;
  // Inner operations come first, since deciding them often decides the outer ones.
  rewrite(index, [&](const Expr& expr) {
    if (!test && may_be_border(expr)) test = turning_point(expr, ranges);
    return expr;
  });
  if (!test || depth == kMostNestedCases) return index;
  const Expr at_border = simplify(substitute(*test, middle)) == boolean(true) ? negation_of(*test) : *test;
  const auto side = [&](bool taken) {
    Ranges narrowed = ranges;
    narrowed.assume(at_border, taken);
    return in_cases(index, narrowed, middle, depth + 1);
  };
  return select(at_border, side(true), side(false));
}

}  // namespace

Expr with_borders_apart(const Expr& value, const std::vector<Axis>& axes) {
  if (!contains(value, Op::Abs) && !contains(value, Op::Mod) && !contains(value, Op::Select)) return value;
  Ranges ranges;
  Substitution middle;
  for (const Axis& axis : axes) {
    ranges.set(axis.name, {0, std::max<int64_t>(axis.extent, 1) - 1});
    middle.emplace_back(axis.name, axis.extent / 2);
  }
  return rewrite(value, [&](const Expr& expr) {
    if (!expr.is_load()) return expr;
    std::vector<Expr> indices = expr.args();
    for (Expr& index : indices) {
      bool has_border = false;
      visit(index, [&](const Expr& part) {
        has_border = has_border || (may_be_border(part) && turning_point(part, ranges));
      });
      if (has_border && !is_from_data(index)) index = in_cases(index, ranges, middle);
    }
    return expr.with(std::move(indices));
  });
}

Expr interior_of(Expr index) {
  const auto is_clamp = [&] { return index.op() == Op::Min || index.op() == Op::Max; };
  while (index.op() == Op::Select && !is_from_data(index.arg(0))) index = Expr(index.arg(2));
  if (is_clamp()) index = simplify(index);
  while (is_clamp() && std::ranges::count(index.args(), Op::Const, &Expr::op) == 1)
    index = Expr(index.arg(index.arg(0).op() == Op::Const ? 1 : 0));
  return index;
}

}  // namespace lw::inline ir
