#include "frontend/ops/toom_cook.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/base/arithmetic.h"

namespace lw::ops {
namespace {

using Row = std::vector<double>;

Row unit(std::int64_t position, std::int64_t length) {
  Row row(length);
  row[position] = 1;
  return row;
}

Row powers(double base, std::int64_t length, double scale) {
  Row row(length);
  for (std::int64_t i = 0; i < length; ++i) row[i] = scale * std::pow(base, i);
  return row;
}

Row spread(const Row& entries, std::int64_t first, std::int64_t step, std::int64_t length) {
  Row row(length);
  for (size_t i = 0; i < entries.size(); ++i) row[first + (step * i)] = entries[i];
  return row;
}

/// The coefficients, lowest first, of the polynomial with these roots but one.
std::vector<double> with_roots(const std::vector<double>& roots, size_t skipped) {
  std::vector<double> coefficients(roots.size() + 1);
  coefficients[0] = 1;
  for (size_t root = 0; root < roots.size(); ++root) {
    if (root == skipped) continue;
    for (size_t i = roots.size(); i > 0; --i)
      coefficients[i] = coefficients[i - 1] - (roots[root] * coefficients[i]);
    coefficients[0] *= -roots[root];
  }
  return coefficients;
}

/// Nearly reciprocal points keep the matrices' entries close to 1, and so round less than 1, 2, 3 would.
std::vector<double> finite_points(std::int64_t count) {
  static const std::vector<Row> by_pairs{{1}, {0.625, 1.5}, {0.5, 1, 2}, {0.375, 0.875, 1.25, 2}};
  std::vector<double> points{0};
  for (const double magnitude : by_pairs.at((count / 2) - 1))
    points.insert(points.end(), {magnitude, -magnitude});
  points.resize(count);
  return points;
}

}  // namespace

ToomCook::ToomCook(std::int64_t results, std::int64_t taps, std::int64_t stride) : output(results) {
  const std::int64_t cells = (stride * (results - 1)) + taps;
  // Every `stride`-th tap meets every `stride`-th cell, and they make a correlation of their own.
  for (std::int64_t phase = 0; phase < stride; ++phase) {
    const std::int64_t own_taps = ceil_div(taps - phase, stride);
    const auto add_product = [&](const Row& of_cells, const Row& of_taps, const Row& in_results) {
      input.push_back(spread(of_cells, phase, stride, cells));
      weights.push_back(spread(of_taps, phase, stride, taps));
      for (std::int64_t result = 0; result < results; ++result) output[result].push_back(in_results[result]);
    };
    if (own_taps == 1) {
      for (std::int64_t result = 0; result < results; ++result)
        add_product(unit(result, results), {1}, unit(result, results));
      continue;
    }
    const std::vector<double> points = finite_points(results + own_taps - 2);
    for (size_t j = 0; j < points.size(); ++j) {
      double at_own_point = 1;
      for (const double other : points) at_own_point *= other == points[j] ? 1 : points[j] - other;
      add_product(with_roots(points, j), powers(points[j], own_taps, 1 / at_own_point),
                  powers(points[j], results, 1));
    }
    // The last point is at infinity.
    add_product(with_roots(points, points.size()), unit(own_taps - 1, own_taps), unit(results - 1, results));
  }
}

double ToomCook::error_growth() const {
  const auto energy = [](const Row& row) {
    return std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  };
  double worst = 0;
  for (const Row& result : output) {
    double variance = 0;
    for (size_t j = 0; j < result.size(); ++j)
      variance += result[j] * result[j] * energy(input[j]) * energy(weights[j]);
    worst = std::max(worst, variance);
  }
  return std::sqrt(worst / static_cast<double>(weights.front().size()));
}

}  // namespace lw::ops
