#include "frontend/ops/reduce.h"

#include "frontend/ops/elementwise.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

/// A sum of integers may overflow where its mean or its root would not.
Expr widened(const Expr& x, DType wide) { return is_float(x.type()) ? x : Expr::cast(wide, x); }

Expr narrowed(const Expr& x, DType type) { return x.type() == type ? x : Expr::cast(type, x); }

}  // namespace

Computation reduce(const TensorType& x, Statistic statistic, const Dimensions& reduced, bool keep) {
  Computation computation;
  const ReductionAxes axes(x.shape, reduced, keep);
  const Expr element = add_operand(computation, x)(vars_of(axes.point));
  const auto fold = [&](Symbol name, Op combine, const Expr& value) {
    return add_fold(computation, name, axes.result, combine, axes.over, value)(vars_of(axes.result));
  };
  const auto sum = [&](const Expr& value) { return fold("total", Op::Add, value); };
  const auto finish = [&](const Expr& value) { computation.add_map("y", axes.result, value); };

  switch (statistic) {
    case Statistic::Sum: sum(element); break;
    case Statistic::Product: fold("y", Op::Mul, element); break;
    case Statistic::SumOfMagnitudes: sum(Expr::make(Op::Abs, {element})); break;
    case Statistic::SumOfSquares: sum(element * element); break;
    case Statistic::EuclideanNorm: {
      const Expr wide = widened(element, DType::F64);
      finish(narrowed(Expr::make(Op::Sqrt, {sum(wide * wide)}), x.type));
      break;
    }
    case Statistic::LogOfSum: finish(Expr::make(Op::Log, {sum(element)})); break;
    case Statistic::Mean: {
      const Expr total = sum(widened(element, is_signed_integer(x.type) ? DType::I64 : DType::U64));
      finish(narrowed(truncating_divide(total, Expr::cast(total.type(), count_over(x, reduced))), x.type));
      break;
    }
    case Statistic::Maximum:
    case Statistic::Minimum: {
      const Op combine = statistic == Statistic::Maximum ? Op::Max : Op::Min;
      if (x.type != DType::Bool) {
        fold("y", combine, element);
      } else {
        finish(Expr::cast(DType::Bool, fold("extreme", combine, Expr::cast(DType::U8, element))));
      }
      break;
    }
    case Statistic::LogSumExp: {
      // Taking out the largest element avoids overflow; taking out an infinite one would give NaN.
      const Expr largest = fold("largest", Op::Max, element);
      const Expr shift = select(is_infinite(largest), like(element, 0), largest);
      finish(Expr::make(Op::Log, {sum(Expr::make(Op::Exp, {element - shift}))}) + shift);
      break;
    }
  }
  return computation;
}

Computation position_of(const TensorType& x, Extreme extreme, Tie tie, size_t dimension, bool keep) {
  if (x.shape[dimension] == 0) fail("an empty dimension has no extreme element");
  Computation computation;
  const ReductionAxes axes(x.shape, {dimension}, keep);
  const Expr element = add_operand(computation, x)(vars_of(axes.point));

  const Expr best = Expr::var("best", x.type);
  const Expr best_at = Expr::var("best_at");
  const Expr next = Expr::var("next", x.type);
  const Expr next_at = Expr::var("next_at");
  const bool largest = extreme == Extreme::Largest;
  const auto beats = [&](const Expr& a, const Expr& b) {
    return (largest ? a > b : a < b) || (is_nan(a) && !is_nan(b));
  };
  const Expr replaces = tie == Tie::First ? beats(next, best) : !beats(best, next);
  const Combiner combiner{.initial = {Expr(largest ? Scalar::lowest(x.type) : Scalar::highest(x.type)), 0},
                          .accumulated = {best.name(), best_at.name()},
                          .next = {next.name(), next_at.name()},
                          .result = {select(replaces, next, best), select(replaces, next_at, best_at)}};
  computation.add_stage({.outputs = {"extreme", "position"},
                         .axes = axes.result,
                         .reduction = Reduction{axes.over, combiner},
                         .values = {element, axes.over.front().var()}});
  computation.add_map("y", axes.result, computation.tensor("position")(vars_of(axes.result)));
  return computation;
}

}  // namespace lw::ops
