#include "frontend/lang/axis_range.h"
#include <algorithm>
#include "compiler/ir/open_sizes.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/reads.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::lang {
namespace {

bool reads_data(const Expr& expr) { return contains(expr, Op::Load) || contains(expr, Op::CheckIndex); }

bool is_fixed(const Expr& bound) { return !contains(bound, Op::Var); }

/// `k < min(i, j)` is two conditions, each of which can bound a loop.
void add_conditions(std::vector<Expr>& conditions, const Expr& index, const Expr& bound, bool is_upper) {
  if (bound.op() != (is_upper ? Op::Min : Op::Max))
    return conditions.push_back(is_upper ? index < bound : bound <= index);
  for (const Expr& side : bound.args()) add_conditions(conditions, index, side, is_upper);
}

Axis axis_of_length(Symbol name, const Expr& length) {
  if (length.as_integer().value_or(0) < 0) fail("the extent of {} is negative: {}", name, to_text(length));
  return axis_over(name, length);
}

/// The most that a range ever ends at.
Expr furthest(const WrittenRange& written, const std::vector<Axis>& around) {
  if (is_fixed(written.end)) return written.end;
  const Interval ends = ranges_of(around).of(written.end);
  if (!ends.is_bounded()) fail("the range of {} has no limit", written.name);
  const std::optional<Expr> reach = open_reach(written.end - 1, around);
  if (!reach) return std::max<int64_t>(ends.hi, 0);
  if (ranges_within_bounds(around).by_combining(written.end - *reach).hi > 0)
    fail("the range of {} cannot follow a size that stays open", written.name);
  return *reach;
}

/// An axis whose point 0 stands for `origin`.
AxisRange from_origin(const WrittenRange& written, const std::vector<Axis>& around, int64_t origin) {
  const Expr var = Expr::var(written.name);
  AxisRange range{axis_of_length(written.name, simplify(furthest(written, around) - origin)),
                  origin == 0 ? var : var + origin};
  if (written.first != Expr(origin)) add_conditions(range.conditions, range.value, written.first, false);
  if (!is_fixed(written.end)) add_conditions(range.conditions, range.value, written.end, true);
  return range;
}

}  // namespace

bool WrittenRange::is_from_data() const { return reads_data(first) || reads_data(end); }

AxisRange range_of_stage(const WrittenRange& written, const std::vector<Axis>& around) {
  if (written.is_from_data())
    fail("the range of {} decides a shape, so it cannot come from data; only a reduction's can",
         written.name);
  if (written.first.as_integer().value_or(0) < 0)
    fail("{} indexes a tensor, so it cannot start below 0", written.name);
  return from_origin(written, around, 0);
}

AxisRange range_of_reduction(const WrittenRange& written, const std::vector<Axis>& around) {
  const Expr length = simplify(written.end - written.first);
  const Expr var = Expr::var(written.name);
  if (is_fixed(length))
    return {axis_of_length(written.name, length), written.first == 0 ? var : var + written.first};
  const Interval firsts = ranges_of(around).of(written.first);
  if (!firsts.is_bounded()) fail("the range of {} has no limit", written.name);
  return from_origin(written, around, std::min<int64_t>(firsts.lo, 0));
}

AxisRange checked_range(const WrittenRange& written, const Expr& most) {
  const Expr var = Expr::var(written.name);
  const Axis axis = axis_of_length(written.name, most);
  const auto checked = [&](const Expr& bound) { return check_index(bound, simplify(most + 1)); };
  const Expr end = checked(written.end);
  if (written.first == 0) return {axis, var, {var < end}};
  const Expr first = checked(written.first);
  return {axis, var, {first <= var, var < first + check_index(end - first, kAnyLength)}};
}

Expr masked(const std::vector<Expr>& guards, const std::vector<Expr>& conditions, const Expr& term,
            const Expr& otherwise) {
  std::optional<Expr> all;
  for (const Expr& guard : guards)
    all = !all ? guard : reads_data(guard) ? select(*all, guard, boolean(false)) : *all && guard;
  const std::optional<Expr> guarded = all;
  for (const Expr& condition : conditions) {
    // It stays a plain comparison, which can bound a loop, so the guards protect each side on its own.
    std::vector<Expr> sides = condition.args();
    for (Expr& side : sides) {
      if (guarded && reads_data(side)) side = select(*guarded, side, 0);
    }
    all = all ? *all && condition.with(sides) : condition.with(sides);
  }
  return all ? select(*all, term, otherwise) : term;
}

}  // namespace lw::lang
