#include "compiler/ir/linear.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

int64_t wrapping_multiply_add(int64_t a, int64_t b, int64_t c) {
  using U = std::uint64_t;
  return static_cast<int64_t>((static_cast<U>(a) * static_cast<U>(b)) + static_cast<U>(c));
}

int64_t negated(int64_t value) { return wrapping_multiply_add(value, -1, 0); }

/// What an atom sorts by, before its operands do: variables first, then by how the operation is written.
auto sort_key(const Expr& expr) {
  const Op op = expr.op();
  const bool is_spelt = op == Op::CheckIndex || op > Op::Cast;
  // A quotient goes before its remainder, as digits do.
  return std::tuple(op != Op::Var, op == Op::Mod, is_spelt ? info(op).spelling : "", expr.name(),
                    expr.value().integer(), name_of(expr.type()));
}

/// The order of a sum's terms shows in a task's text, and so in the keys of stored records. It therefore
/// depends only on how the terms are written.
bool comes_before(const Expr& a, const Expr& b) {
  if (a == b) return false;
  if (const auto order = sort_key(a) <=> sort_key(b); order != 0) return order < 0;
  // Later axes go first. They are the inner ones, whose terms are mostly the smaller.
  return std::ranges::lexicographical_compare(b.args(), a.args(), comes_before);
}

void gather(const Expr& expr, int64_t scale, Linear& sum) {
  switch (expr.op()) {
    case Op::Const: sum.constant = wrapping_multiply_add(expr.value().integer(), scale, sum.constant); return;
    case Op::Neg: return gather(expr.arg(0), negated(scale), sum);
    case Op::Add:
    case Op::Sub:
      gather(expr.arg(0), scale, sum);
      return gather(expr.arg(1), expr.op() == Op::Add ? scale : negated(scale), sum);
    case Op::Mul:
      for (const size_t side : {1, 0}) {
        if (const auto factor = expr.arg(side).as_integer()) {
          return gather(expr.arg(1 - side), wrapping_multiply_add(scale, *factor, 0), sum);
        }
      }
      break;
    default: break;
  }
  sum.add_term(expr, scale);
}

}  // namespace

Linear Linear::of(const Expr& expr) {
  Linear sum;
  gather(expr, 1, sum);
  return sum;
}

Expr Linear::expr() const {
  std::optional<Expr> sum;
  for (const auto& [atom, scale] : terms) {
    const bool subtract = sum && scale < 0;
    const int64_t factor = subtract ? negated(scale) : scale;
    const Expr product = factor == 1 ? atom : atom * factor;
    sum = sum ? Expr::make(subtract ? Op::Sub : Op::Add, {*sum, product}) : product;
  }
  if (!sum) return constant;
  if (constant == 0) return *sum;
  return constant > 0 ? *sum + constant : *sum - negated(constant);
}

Linear& Linear::add(const Linear& other, int64_t scale) {
  for (const Term& term : other.terms) add_term(term.atom, wrapping_multiply_add(term.scale, scale, 0));
  constant = wrapping_multiply_add(other.constant, scale, constant);
  return *this;
}

Linear& Linear::add_term(const Expr& atom, int64_t scale) {
  if (scale == 0) return *this;
  const auto place = std::ranges::lower_bound(terms, atom, comes_before, &Term::atom);
  if (place == terms.end() || place->atom != atom) {
    terms.insert(place, {atom, scale});
  } else {
    place->scale = wrapping_multiply_add(scale, 1, place->scale);
    if (place->scale == 0) terms.erase(place);
  }
  return *this;
}

Linear Linear::take_terms_with(Symbol variable) {
  const auto moved =
      std::ranges::stable_partition(terms, [&](const Term& term) { return !mentions(term.atom, variable); });
  Linear taken{.terms = {moved.begin(), moved.end()}};
  terms.erase(moved.begin(), moved.end());
  return taken;
}

int64_t Linear::scale_of(const Expr& atom) const {
  const auto found = std::ranges::find(terms, atom, &Term::atom);
  return found == terms.end() ? 0 : found->scale;
}

std::optional<int64_t> Linear::slope(Symbol variable) const {
  int64_t result = 0;
  for (const auto& [atom, scale] : terms) {
    if (atom.op() == Op::Var) {
      if (atom.name() == variable) result = scale;
    } else if (mentions(atom, variable)) {
      return std::nullopt;
    }
  }
  return result;
}

int64_t Linear::common_scale() const {
  int64_t divisor = 0;
  for (const Term& term : terms) divisor = std::gcd(divisor, term.scale);
  return !terms.empty() && terms.front().scale < 0 ? -divisor : divisor;
}

Linear Linear::primitive() const {
  Linear result{terms};
  const int64_t divisor = common_scale();
  for (Term& term : result.terms) term.scale /= divisor;
  return result;
}

std::optional<Linear> slack_of(const Expr& comparison) {
  const Op op = comparison.op();
  if ((op != Op::Lt && op != Op::Le) || comparison.arg(0).type() != DType::I64) return std::nullopt;
  Linear slack{.constant = op == Op::Lt ? -1 : 0};
  gather(comparison.arg(1), 1, slack);
  gather(comparison.arg(0), -1, slack);
  return slack;
}

}  // namespace lw::inline ir
