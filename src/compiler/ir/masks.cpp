#include "compiler/ir/masks.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "compiler/ir/linear.h"
#include "compiler/ir/reads.h"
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

/// Whether a type holds every value that an index takes.
bool holds_exactly(DType type, const Interval& values) {
  // Up to these, each type holds every whole number.
  constexpr int64_t kWholeInBF16 = 256;
  constexpr int64_t kWholeInF16 = 2048;
  constexpr int64_t kWholeInF32 = 1 << 24;
  const int64_t in_half = type == DType::F16 ? kWholeInF16 : kWholeInBF16;
  const int64_t most = is_half(type) ? in_half : kWholeInF32;
  if (is_float(type)) return values.lo > -most && values.hi < most;
  return is_integer(type) && size_of(type) < size_of(DType::I64) &&
         values.lo >= Scalar::lowest(type).integer() && values.hi <= Scalar::highest(type).integer();
}

/// What an equality of a cast index implies for i64 values. For integers, the two say the same.
Expr compared_as_index(const Expr& test, const Ranges& ranges) {
  for (const size_t side : {0, 1}) {
    const Expr& cast = test.arg(side);
    if (cast.op() == Op::Cast && cast.arg(0).type() == DType::I64 && !contains(cast, Op::Load) &&
        holds_exactly(cast.type(), ranges.of(cast.arg(0))))
      return equal(cast.arg(0), Expr::cast(DType::I64, test.arg(1 - side)));
  }
  return test;
}

/// A test of indices as plain comparisons, which can bound loops.
Expr as_bounds(const Expr& test, const Ranges& ranges) {
  const Op op = test.op();
  if (op == Op::And) return test.with({as_bounds(test.arg(0), ranges), as_bounds(test.arg(1), ranges)});
  if (op < Op::Eq || op > Op::Le || test.arg(0).type() != DType::I64 || contains(test, Op::Load) ||
      !ranges.of(test.arg(0)).is_bounded() || !ranges.of(test.arg(1)).is_bounded())
    return test;
  const Expr& left = test.arg(0);
  const Expr& right = test.arg(1);
  if ((op == Op::Lt || op == Op::Le) && left.op() == Op::Abs)
    return test.with({left.arg(0), right}) && test.with({-left.arg(0), right});
  const auto divisor_of = [](const Expr& side) {
    return side.op() == Op::Div ? simplify(side.arg(1)).as_integer().value_or(0) : 0;
  };
  const int64_t size = divisor_of(left);
  if (op != Op::Eq || size <= 0 || size != divisor_of(right)) return test;
  // In the same block. Each side is bounded by the other, since either may turn out to be the inner loop.
  const auto is_within = [&](const Expr& index, const Expr& block) {
    return block * size <= index && index < (block + 1) * size;
  };
  return is_within(left.arg(0), right) && is_within(right.arg(0), left);
}

/// `4 * b <= v && v < 4 * b + 4` as `b == v / 4`, for data `v`.
Expr with_bins_named(const Expr& condition, const std::vector<Axis>& axes, const Ranges& ranges) {
  const std::vector<Expr> tests = conjuncts_of(condition);
  const auto bounded_slack = [&](const Expr& test) {
    const auto is_bounded = [&](const Expr& side) { return ranges.of(side).is_bounded(); };
    return slack_of(test) && std::ranges::all_of(test.args(), is_bounded) ? slack_of(test) : std::nullopt;
  };
  for (const Expr& lower : tests) {
    for (const Expr& upper : tests) {
      const std::optional<Linear> above = bounded_slack(lower);
      const std::optional<Linear> below = bounded_slack(upper);
      if (!above || !below || !contains(lower, Op::Load)) continue;
      const Linear room = Linear(*above).add(*below);
      const int64_t width = room.constant + 1;
      const auto axis =
          std::ranges::find_if(axes, [&](const Axis& each) { return above->slope(each.name) == -width; });
      if (!room.terms.empty() || width <= 0 || axis == axes.end()) continue;
      Expr named = equal(axis->var(), Linear(*above).add_term(axis->var(), width).expr() / width);
      for (const Expr& other : tests) {
        if (other != lower && other != upper) named = named && other;
      }
      return named;
    }
  }
  return condition;
}

Expr with_axes_on_left(const Expr& condition, const std::vector<Axis>& axes, const Ranges& ranges) {
  std::vector<Expr> tests = conjuncts_of(condition);
  for (const Axis& axis : std::views::reverse(axes)) {
    if (std::ranges::any_of(tests, [&](const Expr& test) { return names_element(test, axis); })) continue;
    for (Expr& test : tests) {
      const auto is_named = [&](const Axis& other) { return names_element(test, other); };
      if (test.op() != Op::Eq || std::ranges::any_of(axes, is_named)) continue;
      const std::optional<Expr> value = solve_for(axis.name, compared_as_index(test, ranges));
      if (!value || !contains(*value, Op::Load)) continue;
      // A float between two whole numbers names an element too, so the test as written must stay.
      test = is_float(test.arg(0).type()) ? equal(axis.var(), *value) && test : equal(axis.var(), *value);
      break;
    }
  }
  return std::accumulate(tests.begin() + 1, tests.end(), tests.front(), std::logical_and());
}

/// The last member of a tuple, if a combiner of the user's changes nothing where that is false.
std::optional<Expr> member_that_skips(const Stage& stage) {
  if (!stage.reduction || stage.values.back().type() != DType::Bool) return std::nullopt;
  const Combiner& combiner = stage.reduction->combiner;
  const Expr counts = Expr::var(combiner.next.back(), DType::Bool);
  for (size_t i = 0; i < combiner.result.size(); ++i) {
    const Expr& result = combiner.result[i];
    const Expr& otherwise = result.op() == Op::Select && result.arg(0) == counts ? result.arg(2) : result;
    if (otherwise != Expr::var(combiner.accumulated[i], result.type())) return std::nullopt;
  }
  return stage.values.back();
}

bool has_limit_from_data(const Stage& stage, bool is_upper) {
  return std::ranges::any_of(limits_of(stage), [&](const Limit& limit) {
    return limit.is_upper == is_upper && contains(limit.value, Op::Load);
  });
}

}  // namespace

void normalise_mask(Stage& stage) {
  const std::optional<Op> combine = stage.reduction ? stage.reduction->combiner.builtin() : std::nullopt;
  if (!stage.reduction || !combine) return;
  Expr& term = stage.values.front();
  term = as_masked(term, *combine, stage.reduction->combiner.initial.front());
  const std::optional<Expr> mask = mask_of(stage);
  if (!mask) return;
  const Ranges ranges = ranges_of(stage.all_axes());
  const Expr plain = with_bins_named(as_bounds(*mask, ranges), stage.axes, ranges);
  term = term.with({with_axes_on_left(plain, stage.axes, ranges), term.arg(1), term.arg(2)});
}

std::optional<Expr> mask_of(const Stage& stage) {
  const Expr& term = stage.values.front();
  if (!stage.reduction || term.op() != Op::Select ||
      term.arg(2) != stage.reduction->combiner.initial.front() || !stage.reduction->combiner.builtin()) {
    return std::nullopt;
  }
  return term.arg(0);
}

std::vector<Limit> limits_of(const Stage& stage) {
  const std::optional<Expr> mask = mask_of(stage) ? mask_of(stage) : member_that_skips(stage);
  if (!mask || reduction_of(stage).axes.empty()) return {};
  const Axis& axis = reduction_of(stage).axes.back();
  const Ranges ranges = ranges_of(stage.all_axes());
  const auto is_bounded = [&](const Expr& side) { return ranges.of(side).is_bounded(); };
  std::vector<Limit> limits;
  for (const Expr& test : conjuncts_of(*mask)) {
    std::optional<Linear> slack = slack_of(test);
    const int64_t slope = slack ? slack->slope(axis.name).value_or(0) : 0;
    if (!slack || std::abs(slope) != 1 || !std::ranges::all_of(test.args(), is_bounded)) continue;
    const Linear& rest = slack->add_term(axis.var(), -slope);
    limits.push_back({test, Linear{.constant = slope < 0 ? 1 : 0}.add(rest, -slope).expr(), slope < 0});
  }
  return limits;
}

bool is_sparse(const Stage& stage) {
  if (!contains(stage.values.front(), Op::CheckIndex) || !has_limit_from_data(stage, true)) return false;
  if (has_limit_from_data(stage, false)) return true;
  // A length alone may just cut off the padding of a dense product. Gathered terms show that it does not.
  bool gathers = false;
  if (stage.values.front().op() != Op::Select) return false;
  visit(stage.values.front().arg(1), [&](const Expr& expr) {
    gathers =
        gathers || (expr.op() == Op::CheckIndex && mentions(expr, reduction_of(stage).axes.back().name));
  });
  return gathers;
}

double expected_points(const Stage& stage) {
  std::vector<Axis> axes = stage.all_axes();
  if (!is_sparse(stage) || !has_limit_from_data(stage, false)) return points_of(axes);
  for (const Limit& limit : limits_of(stage))
    std::erase_if(axes, [&](const Axis& axis) { return mentions(limit.value, axis.name); });
  return std::max(points_of(axes), points_of(stage.axes));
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
