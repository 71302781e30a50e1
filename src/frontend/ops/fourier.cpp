#include "frontend/ops/fourier.h"
#include <complex>
#include <numbers>
#include "compiler/ir/simplify.h"

namespace lw::ops {
namespace {

/// Exact on the axes, so that what should cancel does.
std::complex<double> root_of_unity(int64_t power, int64_t order, Transform way) {
  constexpr std::array<std::complex<double>, 4> kQuarters{{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}};
  const int64_t quarters = 4 * (power % order);
  const double angle =
      std::numbers::pi / 2 * static_cast<double>(quarters % order) / static_cast<double>(order);
  const std::complex<double> root = kQuarters.at(quarters / order) * std::polar(1.0, angle);
  return way == Transform::Forward ? std::conj(root) : root;
}

void write_complex(std::complex<double> value, const Array& array, int64_t pair) {
  Scalar::from_real(array.type(), value.real()).write(array.data(), 2 * pair);
  Scalar::from_real(array.type(), value.imag()).write(array.data(), (2 * pair) + 1);
}

}  // namespace

Array fourier_matrix(DType type, int64_t points, int64_t parts, int64_t bins, Transform way) {
  Array matrix(type, {points * parts, 2 * bins});
  for (int64_t row = 0; row < points * parts; ++row) {
    const std::complex<double> unit = row % parts == 0 ? 1 : std::complex<double>(0, 1);
    for (int64_t bin = 0; bin < bins; ++bin)
      write_complex(unit * root_of_unity(row / parts * bin, points, way), matrix, (row * bins) + bin);
  }
  return matrix;
}

Array twiddle_factors(DType type, int64_t rows, int64_t columns, Transform way) {
  Array factors(type, {rows, columns, 2});
  for (int64_t pair = 0; pair < rows * columns; ++pair)
    write_complex(root_of_unity(pair / columns * (pair % columns), rows * columns, way), factors, pair);
  return factors;
}

Computation complex_product(const TensorType& a, const TensorType& b) {
  Computation computation;
  const std::vector<Axis> axes = axes_over(a);
  const Expr left = read_broadcast(add_operand(computation, a), axes);
  const Expr right = read_broadcast(add_operand(computation, b), axes);
  const auto at = [](const Expr& load, const Expr& part) {
    return load.with(replaced(load.args(), load.args().size() - 1, part));
  };
  const Expr part = axes.back().var();
  const Expr crossed = at(left, 1 - part) * at(right, 1);
  computation.add_map("y", axes, left * at(right, 0) + select(equal(part, 0), -crossed, crossed));
  return computation;
}

Computation whole_spectrum(const TensorType& half, int64_t points) {
  Computation computation;
  const size_t along = half.shape.size() - 2;
  const std::vector<Axis> axes = axes_over_sizes(replaced(half.sizes(), along, points));
  const Expr bin = axes[along].var();
  const Expr mirrored = minimum(bin, points - bin);
  const Expr value =
      add_operand(computation, half)(replaced(vars_of(axes), along, clamped(mirrored, half.size(along))));
  const Expr is_conjugate = equal(axes.back().var(), 1) && mirrored < bin;
  computation.add_map(
      "y", axes,
      select(mirrored < half.size(along), select(is_conjugate, -value, value), constant(half.type, 0)));
  return computation;
}

Computation cut_frames(const TensorType& signal, int64_t length, int64_t step) {
  Computation computation;
  const std::vector<Axis> axes = axes_over_sizes(
      {signal.size(0), simplify((signal.size(1) - length) / step + 1), length, signal.size(2)});
  computation.add_map(
      "y", axes,
      add_operand(computation, signal)({axes[0].var(), axes[1].var() * step + axes[2].var(), axes[3].var()}));
  return computation;
}

}  // namespace lw::ops
