#pragma once

#include <cstdint>
#include <vector>

namespace lw::ops {

/// Correlates `size` inputs with `taps` weights in `size` multiplications:
/// `results = output * ((weights * taps) . (input * inputs))`, where `.` goes element by element.
struct ToomCook {
  using Matrix = std::vector<std::vector<double>>;

  /// `size` is 4 or 6, and above `taps`.
  ToomCook(std::int64_t size, std::int64_t taps);

  Matrix input;
  Matrix weights;
  Matrix output;
};

}  // namespace lw::ops
