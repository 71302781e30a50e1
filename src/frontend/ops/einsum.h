#pragma once

#include <map>
#include <string>

#include "frontend/ops/build.h"

namespace lw::ops {

/// NumPy's `einsum`, as steps that each sum over one factor or the product of two.
struct Einsum {
  /// Names of axes: a letter of the subscripts, or `e0`, `e1`, ... for an ellipsis, counted from its end.
  using Labels = std::vector<std::string>;

  struct Step {
    /// Positions in `indices`.
    std::vector<size_t> factors;
    Labels summed;
  };

  Einsum(std::string_view subscripts, const std::vector<Shape>& operands);

  /// One step, with its factors as operands.
  [[nodiscard]] Computation computation(size_t step, const std::vector<TensorType>& factors) const;

  /// How each operand is read, with "0" where it is broadcast; then the axes of each step's result.
  std::vector<Labels> indices;
  /// The last gives the result.
  std::vector<Step> steps;
  std::map<std::string, int64_t> extents;
};

}  // namespace lw::ops
