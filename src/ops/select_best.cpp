#include "ops/select_best.h"

#include <cmath>

#include "base/arithmetic.h"
#include "ops/elementwise.h"

namespace lw::ops {
namespace {

Expr element_or(const Tensor& rows, const Axis& row, const Expr& position, const Expr& beyond) {
  const int64_t length = rows.shape.back();
  return select(position < length, rows({row.var(), clamped(position, length)}), beyond);
}

}  // namespace

Expr worst_of(DType type, bool largest) {
  if (largest) return Expr(Scalar::lowest(type));
  return is_float(type) ? constant(type, NAN) : Expr(Scalar::highest(type));
}

Computation best_of_groups(const TensorType& rows, int64_t group, int64_t count, bool largest) {
  Computation computation;
  const Tensor x = add_operand(computation, rows);
  const Axis row{"row", rows.shape.front()};
  const Axis which{"group", ceil_div(rows.shape.back(), group)};
  const Axis own{"own", group};
  const Axis other{"other", group};
  const Tensor grouped =
      computation.add_map("grouped", {row, which, own},
                          element_or(x, row, which.var() * group + own.var(), worst_of(rows.type, largest)));

  const Expr mine = grouped(vars_of({row, which, own}));
  const Expr theirs = grouped(vars_of({row, which, other}));
  // As wide as the values mostly are, so that the vectors match.
  const Expr is_earlier = Expr::cast(DType::I32, other.var()) < Expr::cast(DType::I32, own.var());
  const Expr precedes = outranks(theirs, mine, largest) || (is_earlier && !outranks(mine, theirs, largest));
  const Tensor ranks =
      add_fold(computation, "ranks", {row, which, own}, Op::Add, {other}, Expr::cast(DType::I32, precedes));

  const Axis rank{"rank", count};
  const Expr has_rank = equal(rank.var(), Expr::cast(DType::I64, ranks(vars_of({row, which, own}))));
  add_fold(computation, "y", {row, which, rank}, Op::Add, {own},
           select(has_rank, which.var() * group + own.var(), 0));
  return computation;
}

Computation take_from_rows(const TensorType& rows, const TensorType& positions, const Expr& beyond) {
  Computation computation;
  const Tensor x = add_operand(computation, rows);
  const std::vector<Axis> axes = axes_over(positions.shape);
  const Expr position = add_operand(computation, positions)(vars_of(axes));
  computation.add_map("y", axes, element_or(x, axes.front(), position, beyond));
  return computation;
}

}  // namespace lw::ops
