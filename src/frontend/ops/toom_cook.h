#pragma once

#include <cstdint>
#include <vector>

namespace lw::ops {

/// Slides `taps` weights over some cells, in one multiplication for each cell:
/// `results = output * ((weights * taps) . (input * cells))`, where `.` goes element by element.
struct ToomCook {
  using Matrix = std::vector<std::vector<double>>;

  /// There are at least 2 results, `stride` is below `taps`, and the results cover at most 10 cells.
  ToomCook(std::int64_t results, std::int64_t taps, std::int64_t stride);

  /// The typical rounding error of the worst result, over that of a direct sum, for random data.
  [[nodiscard]] double error_growth() const;

  Matrix input;
  Matrix weights;
  Matrix output;
};

}  // namespace lw::ops
