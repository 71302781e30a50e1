#include "frontend/ops/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/ir/simplify.h"
#include "frontend/ops/elementwise.h"

namespace lw::ops {
namespace {

/// The two pieces of the kernel, for numbers and for expressions alike.
template <typename Number, typename Make>
std::pair<Number, Number> cubic_pieces(const Number& x, double a, const Make& number) {
  return {((number(a + 2) * x - number(a + 3)) * x * x) + number(1),
          (((x - number(5)) * x + number(8)) * x - number(4)) * number(a)};
}

double weight_at(double distance, const Filter& filter) {
  if (filter.kind == Filter::Kind::Linear) return std::max(1 - distance, 0.0);
  const auto [near, far] = cubic_pieces(distance, filter.cubic_coefficient, std::identity());
  if (distance >= 2) return 0;
  return distance <= 1 ? near : far;
}

}  // namespace

Expr cubic_weight(const Expr& distance, double coefficient) {
  const auto [near, far] =
      cubic_pieces(distance, coefficient, [&](double value) { return like(distance, value); });
  return select(distance <= like(distance, 1), near, far);
}

Taps taps_at(const std::vector<double>& positions, int64_t extent, const Filter& filter, DType type) {
  const auto reach =
      static_cast<int64_t>(std::ceil((filter.kind == Filter::Kind::Linear ? 1 : 2) * filter.stretch));
  const Shape shape{std::ssize(positions), 2 * reach};
  Taps taps{{DType::I64, shape}, {type, shape}};
  std::vector<double> weights(2 * reach);
  int64_t entry = 0;
  for (const double position : positions) {
    const int64_t first = static_cast<int64_t>(std::floor(position)) - reach + 1;
    for (int64_t tap = 0; tap < 2 * reach; ++tap) {
      const int64_t cell = first + tap;
      const bool counts = !filter.excludes_outside || (cell >= 0 && cell < extent);
      weights[tap] =
          counts ? weight_at(std::abs(static_cast<double>(cell) - position) / filter.stretch, filter) : 0;
    }
    const double total = std::reduce(weights.begin(), weights.end());
    for (int64_t tap = 0; tap < 2 * reach; ++tap, ++entry) {
      taps.cells.data<int64_t>()[entry] = std::clamp<int64_t>(first + tap, 0, extent - 1);
      Scalar::from_real(type, total == 0 ? 0 : weights[tap] / total).write(taps.weights.data(), entry);
    }
  }
  return taps;
}

Computation interpolate(const TensorType& x, size_t dimension, const Shape& table) {
  // Written out, a few taps leave a map, which streams better than a reduction does.
  constexpr int64_t kMostTapsWrittenOut = 4;
  Computation computation;
  const Tensor source = add_operand(computation, x);
  const Tensor cells = add_operand(computation, {DType::I64, table});
  const Tensor weights = add_operand(computation, {x.type, table});
  const std::vector<Axis> axes = axes_over(replaced(x.shape, dimension, table.front()));
  const auto term = [&](const Expr& tap) {
    const std::vector<Expr> entry{axes[dimension].var(), tap};
    return source(replaced(vars_of(axes), dimension, clamped(cells(entry), x.shape[dimension]))) *
           weights(entry);
  };
  const Axis tap{"tap", table.back()};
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

Computation take_cells(const TensorType& x, const Dimensions& resized, const Shape& shape) {
  Computation computation;
  const Tensor source = add_operand(computation, x);
  const std::vector<Axis> axes = axes_over(shape);
  std::vector<Expr> point = vars_of(axes);
  for (const size_t d : resized)
    point[d] = clamped(add_operand(computation, {DType::I64, {shape[d]}})({point[d]}), x.shape[d]);
  computation.add_map("y", axes, source(std::move(point)));
  return computation;
}

}  // namespace lw::ops
