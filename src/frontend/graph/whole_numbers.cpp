#include "frontend/graph/whole_numbers.h"
#include <bit>
#include <cmath>
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"

namespace lw::graph {
namespace {

constexpr int64_t kFinestDenominator = 1 << 10;

struct Ratio {
  Expr numerator;
  int64_t denominator = 1;

  /// Otherwise it has been rounded, though never past a whole number.
  [[nodiscard]] bool is_exact() const { return std::has_single_bit<std::uint64_t>(denominator); }
};

bool fits(const Expr& number, DType type) {
  const Interval values = Ranges().of(simplify(number));
  if (is_integer(type))
    return values.is_bounded() && Scalar::lowest(type).real() <= static_cast<double>(values.lo) &&
           static_cast<double>(values.hi) <= Scalar::highest(type).real();
  constexpr int64_t kMostExact = 1 << 24;
  return is_float(type) && !is_half(type) && values.lo > -kMostExact && values.hi < kMostExact;
}

std::optional<Ratio> ratio_of(const Expr& formula);

std::optional<Ratio> ratio_of_constant(double value) {
  for (int64_t denominator = 1; denominator <= kFinestDenominator && std::abs(value) < kMaxElements;
       denominator *= 2) {
    if (const double scaled = value * static_cast<double>(denominator); scaled == std::floor(scaled))
      return Ratio{static_cast<int64_t>(scaled), denominator};
  }
  return std::nullopt;
}

std::optional<Ratio> ratio_of_binary(const Expr& formula, const Ratio& a, const Ratio& b) {
  const Op op = formula.op();
  const int64_t both = a.denominator * b.denominator;
  if (!a.is_exact() || !b.is_exact() || both > kFinestDenominator) return std::nullopt;
  if (op == Op::Mul) return Ratio{a.numerator * b.numerator, both};
  if (op == Op::Add || op == Op::Sub || op == Op::Min || op == Op::Max)
    return Ratio{Expr::make(op, {a.numerator * b.denominator, b.numerator * a.denominator}), both};
  if (is_integer(formula.type()) && (op == Op::Div || op == Op::Mod))
    return Ratio{Expr::make(op, {a.numerator, b.numerator})};
  const int64_t divisor = simplify(b.numerator).as_integer().value_or(0);
  if (op != Op::Div || divisor <= 0) return std::nullopt;
  return Ratio{a.numerator * b.denominator, a.denominator * divisor};
}

std::optional<Ratio> ratio_of_operation(const Expr& formula) {
  const Op op = formula.op();
  if (op == Op::Const) return ratio_of_constant(formula.value().real());
  if (formula.args().empty() || formula.is_load() || op == Op::Select) return std::nullopt;
  const std::optional<Ratio> a = ratio_of(formula.arg(0));
  if (!a) return std::nullopt;
  const Expr floor = a->numerator / a->denominator;
  const Expr ceiling = (a->numerator + (a->denominator - 1)) / a->denominator;
  if (op == Op::Floor || op == Op::Ceil) return Ratio{op == Op::Floor ? floor : ceiling};
  if (op == Op::Neg) return Ratio{-a->numerator, a->denominator};
  if (op == Op::Cast) return is_float(formula.type()) ? a : Ratio{select(a->numerator >= 0, floor, ceiling)};
  const std::optional<Ratio> b = formula.args().size() == 2 ? ratio_of(formula.arg(1)) : std::nullopt;
  return b ? ratio_of_binary(formula, *a, *b) : std::nullopt;
}

std::optional<Ratio> ratio_of(const Expr& formula) {
  if (formula.type() == DType::I64 && formula.op() != Op::Cast) return Ratio{formula};
  std::optional<Ratio> ratio = formula.type() == DType::Bool ? std::nullopt : ratio_of_operation(formula);
  return ratio && fits(ratio->numerator, formula.type()) ? ratio : std::nullopt;
}

Expr whole_node(const Expr& expr) {
  const Op op = expr.op();
  if (op == Op::Const || (expr.type() == DType::I64 && op != Op::Cast)) return expr;
  if (op >= Op::Eq && op <= Op::Le) {
    const std::optional<Expr> a = as_whole_number(expr.arg(0));
    const std::optional<Expr> b = as_whole_number(expr.arg(1));
    return a && b ? simplify(Expr::make(op, {*a, *b})) : expr;
  }
  if (op == Op::Select) return simplify(expr);
  const std::optional<Expr> number = as_whole_number(expr);
  return number ? Expr::cast(expr.type(), *number) : expr;
}

}  // namespace

Expr in_whole_numbers(const Expr& formula) { return simplify(rewrite(formula, whole_node)); }

std::optional<Expr> as_whole_number(const Expr& formula) {
  const std::optional<Ratio> ratio = ratio_of(formula);
  if (!ratio || simplify(ratio->numerator % ratio->denominator) != 0) return std::nullopt;
  return simplify(ratio->numerator / ratio->denominator);
}

}  // namespace lw::graph
