#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "support/trees/trees.h"
#include "tools/autotune/techniques/moves.h"

namespace loopwright::autotune {

/// Describes points to a model. Beside each parameter's position there is what hardware tends to care about:
/// how round an integer is in binary, and the products of two sizes.
class PointFeatures {
 public:
  /// If there are too many pairs of sizes, `moves` draws some.
  PointFeatures(Space space, Moves& moves);

  [[nodiscard]] lw::trees::FeatureRows of(const std::vector<Point>& points) const;

 private:
  Space space_;
  std::vector<std::size_t> free_;
  /// The parameters that are integers with more than two values.
  std::vector<std::size_t> sizes_;
  /// Of indices into `sizes_`.
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
};

}  // namespace loopwright::autotune
