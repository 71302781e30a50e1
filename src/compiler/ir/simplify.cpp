#include "compiler/ir/simplify.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "compiler/ir/apply.h"
#include "compiler/ir/traverse.h"
#include "support/base/arithmetic.h"

namespace lw::inline ir {
namespace {

/// `sum == whole * divisor + rest`, where no scale in `rest` is a multiple of the divisor.
struct Parts {
  Linear whole;
  Linear rest;
};

Parts separate(const Linear& sum, int64_t divisor) {
  Parts parts{{.constant = floor_div(sum.constant, divisor)}, {.constant = floor_mod(sum.constant, divisor)}};
  for (const auto& [atom, scale] : sum.terms) {
    if (scale % divisor == 0) {
      parts.whole.add_term(atom, scale / divisor);
    } else {
      parts.rest.add_term(atom, scale);
    }
  }
  return parts;
}

bool has_check(const Expr& root) { return contains(root, Op::CheckIndex); }

class Simplifier {
 public:
  explicit Simplifier(const Ranges& ranges) : ranges_(ranges) {}

  Expr operator()(const Expr& expr) {
    if (expr.op() == Op::Const || expr.op() == Op::Size) return expr;
    if (expr.op() == Op::Var) return expr.type() == DType::I64 ? finish(Linear::of(expr)) : expr;
    if (const auto found = done_.find(expr.id()); found != done_.end()) return found->second;
    return done_.emplace(expr.id(), simplify_node(expr)).first->second;
  }

 private:
  struct Division {
    Linear quotient;
    Linear remainder;
  };

  Expr simplify_node(const Expr& original) {
    const Op op = original.op();
    if (op == Op::Select) return simplify_select(original);
    if (original.type() == DType::I64 && (op == Op::Add || op == Op::Sub || op == Op::Neg)) {
      return simplify_sum(original);
    }
    std::vector<Expr> args;
    args.reserve(original.args().size());
    for (const Expr& arg : original.args()) args.push_back((*this)(arg));
    Expr expr = original.with(std::move(args));

    if (expr.is_load()) return expr;
    if (op == Op::Cast) return Expr::cast(expr.type(), expr.arg(0));
    if (op == Op::CheckIndex) {
      const Interval index = ranges_.of(expr.arg(0));
      return index.lo >= 0 && index.hi < ranges_.of(expr.arg(1)).lo ? expr.arg(0) : expr;
    }
    if (std::ranges::all_of(expr.args(), [](const Expr& arg) { return arg.op() == Op::Const; })) {
      return Expr(apply_to_operands(expr, [&](size_t position) { return expr.arg(position).value(); }));
    }
    if (op == Op::And || op == Op::Or) return simplify_logic(expr);
    return expr.arg(0).type() == DType::I64 ? simplify_index(expr) : expr;
  }

  Expr simplify_sum(const Expr& expr) {
    const Linear given = Linear::of(expr);
    Linear sum{.constant = given.constant};
    for (const auto& [atom, scale] : given.terms) {
      if (atom.op() == Op::Var) {
        sum.add_term(atom, scale);
      } else {
        sum.add(Linear::of((*this)(atom)), scale);
      }
    }
    return finish(std::move(sum));
  }

  Expr simplify_select(const Expr& expr) {
    const Expr condition = (*this)(expr.arg(0));
    if (const auto known = condition.as_integer()) return (*this)(expr.arg(*known != 0 ? 1 : 2));
    const auto side = [&](bool taken) {
      const Expr& value = expr.arg(taken ? 1 : 2);
      if (value.op() == Op::Const) return value;
      Ranges narrowed = ranges_;
      return narrowed.assume(condition, taken) ? Simplifier(narrowed)(value) : (*this)(value);
    };
    return expr.with({condition, side(true), side(false)});
  }

  static Expr simplify_logic(const Expr& expr) {
    const Expr neutral = boolean(expr.op() == Op::And);
    for (const size_t side : {0, 1}) {
      if (expr.arg(side) == neutral) return expr.arg(1 - side);
      if (expr.arg(side).op() == Op::Const && !has_check(expr)) return expr.arg(side);
    }
    return expr;
  }

  /// An operation on simplified i64 operands.
  [[nodiscard]] Expr simplify_index(const Expr& expr) const {
    const Op op = expr.op();
    if (op == Op::Mul) return finish(Linear::of(expr));
    if (op == Op::Abs) {
      const Interval values = ranges_.of(expr.arg(0));
      if (values.lo >= 0) return expr.arg(0);
      return values.hi <= 0 && values.is_bounded() ? finish(Linear::of(-expr.arg(0))) : expr;
    }
    const Linear a = Linear::of(expr.arg(0));
    const Linear b = Linear::of(expr.arg(1));
    if (!ranges_.of(a).is_bounded() || !ranges_.of(b).is_bounded() || has_check(expr)) return expr;
    if (op == Op::Div || op == Op::Mod) {
      if (!b.terms.empty() || b.constant <= 0) return expr;
      Division division = divide(a, b.constant);
      return finish(std::move(op == Op::Div ? division.quotient : division.remainder));
    }
    const auto [lo, hi] = ranges_.of(Linear(a).add(b, -1));
    const auto decided = [&](bool holds, bool fails) { return holds || fails ? boolean(holds) : expr; };
    switch (op) {
      case Op::Lt: return decided(hi < 0, lo >= 0);
      case Op::Le: return decided(hi <= 0, lo > 0);
      case Op::Eq: return decided(lo == 0 && hi == 0, lo > 0 || hi < 0);
      case Op::Ne: return decided(lo > 0 || hi < 0, lo == 0 && hi == 0);
      case Op::Min:
      case Op::Max: break;
      default: return expr;
    }
    if (hi > 0 && lo < 0) return expr;
    return expr.arg((hi <= 0) == (op == Op::Min) ? 0 : 1);
  }

  [[nodiscard]] Division divide(const Linear& sum, int64_t divisor) const {
    // A fact about the whole sum would be lost on its parts.
    if (const auto quotient = only_quotient(sum, divisor)) {
      return {{.constant = *quotient}, Linear(sum).add({.constant = *quotient}, -divisor)};
    }
    auto [whole, rest] = separate(sum, divisor);
    if (const auto quotient = only_quotient(rest, divisor)) {
      return {whole.add({.constant = *quotient}), rest.add({.constant = *quotient}, -divisor)};
    }
    // With 0 <= low < g: (g * high + low) / (g * d) == high / d.
    for (const Linear::Term& term : rest.terms) {
      const int64_t g = std::gcd(term.scale, divisor);
      if (g == 1) continue;
      auto [high, low] = separate(rest, g);
      if (only_quotient(low, g) != 0) continue;
      const Division inner = divide(high, divisor / g);
      return {whole.add(inner.quotient), low.add(inner.remainder, g)};
    }
    const Expr dividend = rest.expr();
    Expr quotient = dividend / divisor;
    if (dividend.op() == Op::Div) {
      const int64_t first = dividend.arg(1).as_integer().value_or(0);
      if (first > 0 && first < Interval::kLimit / divisor) quotient = dividend.arg(0) / (first * divisor);
    }
    return {whole.add_term(quotient, 1), Linear::of(dividend % divisor)};
  }

  [[nodiscard]] std::optional<int64_t> only_quotient(const Linear& sum, int64_t divisor) const {
    const Interval values = ranges_.of(sum);
    const int64_t quotient = floor_div(values.lo, divisor);
    if (!values.is_bounded() || floor_div(values.hi, divisor) != quotient) return std::nullopt;
    return quotient;
  }

  /// Turns `x % c` into `x - x / c * c` where `x / c` is in the sum too, which undoes a loop fusion.
  [[nodiscard]] bool merge_a_remainder(Linear& sum) const {
    for (const Linear::Term& term : sum.terms) {
      if (term.atom.op() != Op::Mod) continue;
      const int64_t divisor = term.atom.arg(1).as_integer().value_or(0);
      const Linear dividend = Linear::of(term.atom.arg(0));
      if (divisor <= 0 || !ranges_.of(dividend).is_bounded()) continue;
      const Linear quotient = divide(dividend, divisor).quotient;
      if (quotient.terms.size() != 1 || sum.scale_of(quotient.terms[0].atom) == 0) continue;
      const auto [remainder, scale] = term;
      sum.add(Linear(dividend).add(quotient, -divisor).add_term(remainder, -1), scale);
      return true;
    }
    return false;
  }

  [[nodiscard]] Expr finish(Linear sum) const {
    while (merge_a_remainder(sum)) {
    }
    const Interval values = ranges_.of(sum);
    if (values.is_point() && !has_check(sum.expr())) return values.lo;
    Linear result{.constant = sum.constant};
    for (const auto& [atom, scale] : sum.terms) {
      const Interval own = atom.op() == Op::Var ? ranges_.of(atom) : Interval{};
      if (own.is_point()) {
        result.add({.constant = own.lo}, scale);
      } else {
        result.add_term(atom, scale);
      }
    }
    return result.expr();
  }

  const Ranges& ranges_;
  std::unordered_map<const void*, Expr> done_;
};

}  // namespace

Expr simplify(const Expr& expr, const Ranges& ranges) { return Simplifier(ranges)(expr); }

}  // namespace lw::inline ir
