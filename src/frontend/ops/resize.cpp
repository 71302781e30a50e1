#include "frontend/ops/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ir/simplify.h"
#include "frontend/ops/elementwise.h"

namespace lw::ops {
namespace {

Expr weight_at(const Expr& distance, const Filter& filter) {
  const Expr zero = like(distance, 0);
  if (filter.kind == Filter::Kind::Linear) return maximum(like(distance, 1) - distance, zero);
  return select(distance >= like(distance, 2), zero, cubic_weight(distance, filter.cubic_coefficient));
}

/// The two axes of a table, and the cell of each entry.
struct Taps {
  Taps(Computation& computation, const TensorType& positions, const Filter& filter) {
    const auto reach =
        static_cast<int64_t>(std::ceil((filter.kind == Filter::Kind::Linear ? 1 : 2) * filter.stretch));
    axes = axes_over_sizes({positions.size(0), 2 * reach});
    position = add_operand(computation, positions)({axes[0].var()});
    cell = Expr::cast(DType::I64, Expr::make(Op::Floor, {position})) - reach + 1 + axes[1].var();
  }

  std::vector<Axis> axes;
  Expr position = 0;
  Expr cell = 0;
};

}  // namespace

Expr cubic_weight(const Expr& distance, double coefficient) {
  const Expr& x = distance;
  const auto number = [&](double value) { return like(x, value); };
  const Expr near = ((number(coefficient + 2) * x - number(coefficient + 3)) * x * x) + number(1);
  const Expr far = (((x - number(5)) * x + number(8)) * x - number(4)) * number(coefficient);
  return select(x <= number(1), near, far);
}

Computation tap_cells(const TensorType& positions, const Filter& filter) {
  Computation computation;
  const Taps taps(computation, positions, filter);
  computation.add_map("y", taps.axes, taps.cell);
  return computation;
}

Computation tap_weights(const TensorType& positions, const Expr& extent, const Filter& filter, DType type) {
  Computation computation;
  const Taps taps(computation, positions, filter);
  const Expr zero = like(taps.position, 0);
  Expr weight = weight_at(
      magnitude(Expr::cast(DType::F64, taps.cell) - taps.position) / like(zero, filter.stretch), filter);
  if (filter.excludes_outside) weight = select(taps.cell >= 0 && taps.cell < extent, weight, zero);
  weight = computation.add_map("weights", taps.axes, weight)(vars_of(taps.axes));
  const Expr total =
      add_fold(computation, "totals", {taps.axes[0]}, Op::Add, {taps.axes[1]}, weight)({taps.axes[0].var()});
  computation.add_map("y", taps.axes, Expr::cast(type, select(equal(total, zero), zero, weight / total)));
  return computation;
}

Computation interpolate(const TensorType& x, size_t dimension, const TensorType& cells) {
  // Written out, a few taps leave a map, which streams better than a reduction does.
  constexpr int64_t kMostTapsWrittenOut = 4;
  Computation computation;
  const Tensor source = add_operand(computation, x);
  const Tensor places = add_operand(computation, cells);
  const Tensor weights = add_operand(computation, {x.type, cells.shape});
  const std::vector<Axis> axes = axes_over_sizes(replaced(x.sizes(), dimension, cells.size(0)));
  const auto term = [&](const Expr& tap) {
    const std::vector<Expr> entry{axes[dimension].var(), tap};
    return source(replaced(vars_of(axes), dimension, clamped(places(entry), x.size(dimension)))) *
           weights(entry);
  };
  const Axis tap{"tap", cells.shape.back()};
  if (tap.extent > kMostTapsWrittenOut) {
    const Tensor sums = add_fold(computation, "sums", axes, Op::Add, {tap}, term(tap.var()));
    computation.add_map("y", axes, sums(vars_of(axes)));
    return computation;
  }
  Expr sum = term(0);
  for (int64_t next = 1; next < tap.extent; ++next) sum = sum + term(next);
  computation.add_map("y", axes, sum);
  return computation;
}

Computation take_cells(const TensorType& x, const Dimensions& resized, const Sizes& sizes) {
  Computation computation;
  const Tensor source = add_operand(computation, x);
  const std::vector<Axis> axes = axes_over_sizes(sizes);
  std::vector<Expr> point = vars_of(axes);
  for (const size_t d : resized)
    point[d] = clamped(add_operand(computation, {DType::I64, {axes[d].extent}})({point[d]}), x.size(d));
  computation.add_map("y", axes, source(std::move(point)));
  return computation;
}

}  // namespace lw::ops
