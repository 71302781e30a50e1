#include "frontend/lang/axis_range.h"
#include <algorithm>
#include "compiler/ir/linear.h"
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

/// A range that ends before it starts is empty.
Axis axis_of_length(Symbol name, const Expr& length) { return axis_over(name, simplify(maximum(length, 0))); }

/// A bound on an index, from above or from below, in terms of sizes alone. It is the same whether they are
/// open or not, since it decides shapes.
Expr extreme_of(const Expr& index, const std::vector<Axis>& axes, bool is_upper) {
  if (is_fixed(index)) return index;
  const Linear sum = Linear::of(index);
  Expr result = sum.constant;
  for (const auto& [atom, scale] : sum.terms) {
    const bool wants_most = is_upper == (scale > 0);
    const auto extreme = [&, &own = atom](size_t side) {
      return extreme_of(own.arg(side), axes, wants_most);
    };
    const Op op = atom.op();
    Expr value = atom;
    if (op == Op::Var) {
      value = wants_most ? std::ranges::find(axes, atom.name(), &Axis::name)->size() - 1 : Expr(0);
    } else if (op == Op::Min || op == Op::Max) {
      value = atom.with({extreme(0), extreme(1)});
    } else if (op == Op::Div && atom.arg(1).as_integer().value_or(0) > 0) {
      value = extreme(0) / atom.arg(1);
    } else if (!is_fixed(atom)) {
      const Interval values = ranges_of(axes).of(atom);
      const auto is_open_in_it = [&, &own = atom](const Axis& axis) {
        return axis.bound && mentions(own, axis.name);
      };
      if (!values.is_bounded()) fail("the range has no limit, because of {}", to_text(atom));
      if (contains(atom, Op::Size) || std::ranges::any_of(axes, is_open_in_it))
        fail("a range that has {} cannot follow a size that stays open", to_text(atom));
      value = wants_most ? values.hi : values.lo;
    }
    result = result + value * scale;
  }
  return simplify(result);
}

/// An axis whose point 0 stands for `origin`.
AxisRange from_origin(const WrittenRange& written, const std::vector<Axis>& around, int64_t origin) {
  const Expr var = Expr::var(written.name);
  AxisRange range{axis_of_length(written.name, extreme_of(written.end, around, true) - origin),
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
