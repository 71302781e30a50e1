#include "compiler/ir/ranges.h"

#include <algorithm>
#include <cmath>

#include "compiler/ir/apply.h"
#include "compiler/ir/traverse.h"
#include "support/base/arithmetic.h"

namespace lw::inline ir {
namespace {

__extension__ using Wide = __int128;

/// The least interval round some values, or everything if they may have wrapped.
Interval spanning(std::initializer_list<Wide> values) {
  const auto [lo, hi] = std::minmax(values);
  if (lo <= -Interval::kLimit || hi >= Interval::kLimit) return {};
  return {static_cast<int64_t>(lo), static_cast<int64_t>(hi)};
}

Interval operator+(Interval a, Interval b) { return spanning({Wide{a.lo} + b.lo, Wide{a.hi} + b.hi}); }

Interval operator*(Interval a, Interval b) {
  return spanning({Wide{a.lo} * b.lo, Wide{a.lo} * b.hi, Wide{a.hi} * b.lo, Wide{a.hi} * b.hi});
}

/// The least and the greatest value of a float, unless it is NaN.
struct Bounds {
  Scalar lo;
  Scalar hi;
};

/// Follows a float through the few operations that turn a clamped value into an index. Rounding keeps the
/// order of values, so the same operations on the bounds give bounds.
Bounds bounds_of(const Expr& value, int depth = 0) {
  constexpr int kMaxDepth = 8;
  const Op op = value.op();
  const Bounds any{Scalar::lowest(value.type()), Scalar::highest(value.type())};
  if (op == Op::Const) return std::isnan(value.value().real()) ? any : Bounds{value.value(), value.value()};
  const bool is_followed = op == Op::Min || op == Op::Max || op == Op::Add || op == Op::Sub ||
                           op == Op::Mul || op == Op::Floor || op == Op::Ceil || op == Op::Round;
  if (!is_followed || depth == kMaxDepth) return any;
  const Bounds a = bounds_of(value.args().front(), depth + 1);
  const Bounds b = value.args().size() == 1 ? a : bounds_of(value.args().back(), depth + 1);
  const std::array corners{apply(op, a.lo, b.lo), apply(op, a.lo, b.hi), apply(op, a.hi, b.lo),
                           apply(op, a.hi, b.hi)};
  if (std::ranges::any_of(corners, [](Scalar corner) { return std::isnan(corner.real()); })) return any;
  const auto [lo, hi] = std::ranges::minmax(corners, {}, &Scalar::real);
  return {lo, hi};
}

/// Whether it is made of open sizes and constants alone.
bool is_formula(const Expr& atom) {
  return atom.op() != Op::Var && !atom.is_load() && std::ranges::all_of(atom.args(), is_formula);
}

/// The `k` for which `sum` contains `k * form`, or 0.
int64_t multiple_of(const Linear& form, const Linear& sum) {
  const Linear::Term& first = form.terms.front();
  const int64_t multiple = sum.scale_of(first.atom) / first.scale;
  const auto matches = [&](const Linear::Term& term) {
    return sum.scale_of(term.atom) == Wide{term.scale} * multiple;
  };
  return multiple != 0 && std::ranges::all_of(form.terms, matches) ? multiple : 0;
}

}  // namespace

Interval intersection(Interval a, Interval b) {
  const Interval both{std::max(a.lo, b.lo), std::min(a.hi, b.hi)};
  return both.lo <= both.hi ? both : a;
}

void Ranges::set(Symbol variable, Interval values) {
  std::erase_if(facts_, [&](const Fact& fact) { return fact.form.slope(variable) != 0; });
  facts_.push_back({{{{Expr::var(variable), 1}}}, values});
}

bool Ranges::assume(const Expr& condition, bool value) {
  const Op op = condition.op();
  if (op == Op::Not) return assume(condition.arg(0), !value);
  if (op == (value ? Op::And : Op::Or)) {
    const bool first = assume(condition.arg(0), value);
    return assume(condition.arg(1), value) || first;
  }
  if (op < Op::Eq || op > Op::Le || condition.arg(0).type() != DType::I64) return false;
  const Expr& a = condition.arg(0);
  const Expr& b = condition.arg(1);
  if (!of(a).is_bounded() || !of(b).is_bounded()) {
    // Two such limits make an element of i64 data safe to reason about.
    const bool has_learnt = limit_element(condition, value);
    if (!of(a).is_bounded() || !of(b).is_bounded()) return has_learnt;
  }
  if (const auto slack = slack_of(condition)) {
    return assume_not_negative(value ? *slack : Linear{.constant = -1}.add(*slack, -1));
  }
  if (value == (op == Op::Eq)) return assume(a <= b && b <= a);
  // An excluded value tells something only at the end of a range.
  const Interval difference = of(a - b);
  return (difference.lo == 0 && assume(b < a)) || (difference.hi == 0 && assume(a < b));
}

bool Ranges::limit_element(const Expr& comparison, bool value) {
  const size_t side = of(comparison.arg(0)).is_bounded() ? 1 : 0;
  const Expr& element = comparison.arg(side);
  const Interval other = of(comparison.arg(1 - side));
  if (!element.is_load() || !other.is_bounded()) return false;
  Interval values = other;
  if (slack_of(comparison)) {
    const int64_t gap = value == (comparison.op() == Op::Lt) ? 1 : 0;
    values = value == (side == 0) ? Interval{.hi = other.hi - gap} : Interval{.lo = other.lo + gap};
  } else if (value != (comparison.op() == Op::Eq)) {
    return false;
  }
  const Linear form{{{element, 1}}};
  values = intersection(values, of(element));
  std::erase_if(facts_, [&](const Fact& fact) { return fact.form == form; });
  facts_.push_back({form, values});
  return true;
}

bool Ranges::assume_not_negative(const Linear& sum) {
  if (of(sum).hi < 0) unreachable_ = true;
  if (sum.terms.empty() || unreachable_) return unreachable_;
  for (const auto& [atom, scale] : sum.terms) {
    // What is at most a minimum is at most each side of it.
    if (atom.op() != (scale > 0 ? Op::Min : Op::Max)) continue;
    for (const Expr& side : atom.args()) {
      if (of(side).is_bounded())
        assume_not_negative(Linear(sum).add_term(atom, -scale).add(Linear::of(side), scale));
    }
  }
  // What stays below an open size stays below its room too.
  Linear within_room{.constant = sum.constant};
  Linear sizes;
  for (const auto& [atom, scale] : sum.terms) (is_formula(atom) ? sizes : within_room).add_term(atom, scale);
  if (const Interval room = of(sizes);
      !sizes.terms.empty() && !within_room.terms.empty() && room.is_bounded())
    assume_not_negative(within_room.add({.constant = room.hi}));

  Linear form = sum.primitive();
  const int64_t scale = sum.common_scale();
  Interval values = of(form);
  if (!values.is_bounded()) return false;
  if (scale > 0) {
    values = intersection(values, {.lo = ceil_div(-sum.constant, scale)});
  } else {
    values = intersection(values, {.hi = floor_div(sum.constant, -scale)});
  }
  const auto known = std::ranges::find(facts_, form, &Fact::form);
  if (known == facts_.end()) {
    facts_.push_back({std::move(form), values});
  } else {
    known->values = values;
  }
  return true;
}

Interval Ranges::of(const Expr& expr) const { return of(Linear::of(expr)); }

Interval Ranges::of(const Linear& sum) const {
  // Arithmetic would lose the one bound of `max(x, 0)`.
  if (sum.constant == 0 && sum.terms.size() == 1 && sum.terms[0].scale == 1)
    return of_atom(sum.terms[0].atom);
  Interval result{sum.constant, sum.constant};
  for (const auto& [atom, scale] : sum.terms) result = result + of_atom(atom) * Interval{scale, scale};
  if (sum.terms.size() < 2 || !result.is_bounded()) return result;
  for (const auto& [form, values] : facts_) {
    if (form.terms.size() < 2) continue;
    if (const int64_t k = multiple_of(form, sum); k != 0) {
      result = intersection(result, values * Interval{k, k} + of(Linear(sum).add(form, -k)));
    }
  }
  return result;
}

Interval Ranges::by_combining(const Expr& expr) const {
  constexpr int kMostFactsCombined = 3;
  constexpr int kMostTries = 500;
  Interval result = of(expr);
  int tries_left = kMostTries;
  for (int depth = 1; depth <= kMostFactsCombined; ++depth)
    result = intersection(result, by_elimination(Linear::of(expr), depth, tries_left));
  return result;
}

bool Ranges::has_contradiction() const {
  for (auto fact = facts_.begin(); !unreachable_ && fact != facts_.end(); ++fact) {
    if (fact->form.terms.size() < 2) continue;
    Ranges others = *this;
    others.facts_.erase(others.facts_.begin() + (fact - facts_.begin()));
    const Interval allowed = others.by_combining(fact->form.expr());
    if (allowed.hi < fact->values.lo || fact->values.hi < allowed.lo) return true;
  }
  return unreachable_;
}

/// Takes out the multiple of a fact that rids the sum of one term, and bounds what is left.
Interval Ranges::by_elimination(const Linear& sum, int depth, int& tries_left) const {
  Interval result = of(sum);
  if (depth == 0 || !result.is_bounded()) return result;
  for (const auto& [form, values] : facts_) {
    for (const auto& [atom, scale] : form.terms) {
      const int64_t own = sum.scale_of(atom);
      if (form.terms.size() < 2 || own == 0 || !Interval{own, own}.is_bounded() || own % scale != 0) continue;
      if (--tries_left < 0) return result;
      const int64_t k = own / scale;
      const Interval rest = by_elimination(Linear(sum).add(form, -k), depth - 1, tries_left);
      result = intersection(result, values * Interval{k, k} + rest);
    }
  }
  return result;
}

Interval Ranges::of_atom(const Expr& atom) const {
  const Interval computed = atom.op() == Op::Var ? Interval{} : of_operation(atom);
  const auto known = std::ranges::find_if(facts_, [&](const Fact& fact) {
    return fact.form.terms.size() == 1 && fact.form.terms[0].atom == atom;
  });
  return known == facts_.end() ? computed : intersection(known->values, computed);
}

Interval Ranges::of_operation(const Expr& atom) const {
  if (atom.op() == Op::CheckIndex) return {0, of(atom.arg(1)).hi - 1};
  if (atom.op() == Op::Size) return {atom.arg(1).value().integer(), atom.arg(2).value().integer()};
  if (atom.op() == Op::Cast) {
    const DType from = atom.arg(0).type();
    if (is_float(from)) {
      const auto [lo, hi] = bounds_of(atom.arg(0));
      // NaN becomes 0.
      return spanning({0, lo.cast(DType::I64).integer(), hi.cast(DType::I64).integer()});
    }
    if (size_of(from) == 8) return {};
    return {Scalar::lowest(from).integer(), Scalar::highest(from).integer()};
  }
  if (atom.op() == Op::Select) {
    Ranges taken = *this;
    Ranges other = *this;
    // Assuming a condition bounds its operands several times over, so nested ones would take for ever.
    if (!contains(atom.arg(0), Op::Select)) {
      taken.assume(atom.arg(0), true);
      other.assume(atom.arg(0), false);
    }
    const Interval a = taken.of(atom.arg(1));
    const Interval b = other.of(atom.arg(2));
    return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)};
  }
  if (atom.is_load()) return {};
  const Interval a = of(atom.arg(0));
  if (atom.op() == Op::Abs)
    return a.is_bounded() ? Interval{std::max<int64_t>({a.lo, -a.hi, 0}), std::max(a.hi, -a.lo)} : Interval{};
  const Interval b = of(atom.arg(1));
  switch (atom.op()) {
    case Op::Mul: return a * b;
    case Op::Min: return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
    case Op::Max: return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
    case Op::Div:
      if (b.lo <= 0) return {};
      return spanning(
          {floor_div(a.lo, b.lo), floor_div(a.lo, b.hi), floor_div(a.hi, b.lo), floor_div(a.hi, b.hi)});
    case Op::Mod: return b.lo > 0 ? Interval{0, b.hi - 1} : Interval{};
    default: return {};
  }
}

}  // namespace lw::inline ir
