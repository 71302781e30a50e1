#include "ops/toom_cook.h"

#include <cmath>

namespace lw::ops {
namespace {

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

}  // namespace

ToomCook::ToomCook(std::int64_t size, std::int64_t taps)
    : weights(size, std::vector<double>(taps)), output(size - taps + 1, std::vector<double>(size)) {
  // Nearly reciprocal points keep the matrices' entries close to 1, and so round less than the usual 1 and 2.
  const std::vector<double> points =
      size == 4 ? std::vector{0.0, 1.0, -1.0} : std::vector{0.0, 0.625, -0.625, 1.5, -1.5};
  for (size_t j = 0; j < points.size(); ++j) {
    input.push_back(with_roots(points, j));
    double at_own_point = 1;
    for (const double other : points) at_own_point *= other == points[j] ? 1 : points[j] - other;
    for (std::int64_t tap = 0; tap < taps; ++tap) weights[j][tap] = std::pow(points[j], tap) / at_own_point;
    for (size_t result = 0; result < output.size(); ++result) output[result][j] = std::pow(points[j], result);
  }
  // The last point is at infinity.
  input.push_back(with_roots(points, points.size()));
  weights.back().back() = output.back().back() = 1;
}

}  // namespace lw::ops
