#pragma once

#include <span>
#include <vector>

#include "tuner/cost/statement.h"

namespace lw::cost {

/// How a tensor lies in memory.
struct TensorLayout {
  /// Of the part that is stored at one time.
  std::vector<double> extents;
  std::vector<double> strides;
  std::optional<Storage::Cut> panel;
  double elements = 1;
  /// How many levels lie around the storage, and so move no address.
  size_t depth = 0;
};

/// A tensor that is stored whole.
TensorLayout placement_of(const LoopTree& tree, const Tensor& tensor);

/// A temporary that holds what its writer's `indices` cover inside `depth` levels.
TensorLayout local_placement(const Tensor& tensor, const Storage& storage, std::span<const Motion> indices,
                             size_t depth);

/// What an access touches in each level, and inside them all.
std::vector<Access::Along> footprint_of(std::vector<Motion> indices, const TensorLayout& placement,
                                        double element_bytes, std::span<const Level> levels);

}  // namespace lw::cost
