#include "tuner/cost/footprint.h"

#include <algorithm>
#include <cmath>

namespace lw::cost {
namespace {

struct Dimension {
  Motion index;
  double extent;
  double stride;
};

/// Follows compiler/lower/addressing.cpp.
TensorLayout laid_out(std::vector<double> extents, const Storage& storage) {
  TensorLayout placement{.strides = std::vector<double>(extents.size()), .panel = storage.panel};
  if (const auto fold = storage.fold)
    extents[fold->dimension] = std::min(extents[fold->dimension], static_cast<double>(fold->size));
  if (const auto panel = storage.panel) {
    placement.elements = static_cast<double>(panel->size);
    extents[panel->dimension] = std::ceil(extents[panel->dimension] / placement.elements);
  }
  for (auto d = storage.order.rbegin(); d != storage.order.rend(); ++d) {
    placement.strides[*d] = placement.elements;
    placement.elements *= extents[*d];
  }
  placement.extents = std::move(extents);
  return placement;
}

/// The fastest first, with a panel as one more.
std::vector<Dimension> dimensions_of(std::vector<Motion> indices, const TensorLayout& placement) {
  std::vector<Dimension> dimensions;
  dimensions.reserve(indices.size() + 1);
  for (size_t d = 0; d < indices.size(); ++d) {
    if (placement.panel && placement.panel->dimension == d) {
      const auto width = static_cast<double>(placement.panel->size);
      dimensions.push_back({indices[d].remainder(width), width, 1});
      indices[d] = indices[d].quotient(width);
    }
    if (placement.extents[d] > 1 && placement.strides[d] > 0)
      dimensions.push_back({std::move(indices[d]), placement.extents[d], placement.strides[d]});
  }
  std::ranges::sort(dimensions, {}, &Dimension::stride);
  return dimensions;
}

}  // namespace

TensorLayout placement_of(const LoopTree& tree, const Tensor& tensor) {
  std::vector<double> extents(tensor.shape.begin(), tensor.shape.end());
  if (tensor.role == Role::Temporary) return laid_out(std::move(extents), tree.storage.at(tensor.name));
  return {.extents = std::move(extents),
          .strides = {tensor.strides.begin(), tensor.strides.end()},
          .elements = static_cast<double>(tensor.footprint())};
}

TensorLayout local_placement(const Tensor& tensor, const Storage& storage, std::span<const Motion> indices,
                             size_t depth) {
  std::vector<double> extents(tensor.shape.begin(), tensor.shape.end());
  for (size_t d = 0; d < extents.size(); ++d)
    extents[d] = std::min(extents[d], std::ceil(indices[d].width(depth)));
  TensorLayout placement = laid_out(std::move(extents), storage);
  placement.depth = depth;
  return placement;
}

std::vector<Access::Along> footprint_of(std::vector<Motion> indices, const TensorLayout& placement,
                                        double element_bytes, std::span<const Level> levels) {
  const std::vector<Dimension> dimensions = dimensions_of(std::move(indices), placement);
  const double line = kLineBytes / element_bytes;
  std::vector<Access::Along> footprint(levels.size() + 1);
  for (size_t depth = levels.size(); depth-- > 0;) {
    const Access::Along& inner = footprint[depth + 1];
    Access::Along& along = footprint[depth] = {.elements = inner.elements, .lines = inner.lines};
    if (depth < placement.depth) continue;
    // The bounding box, as separate runs of neighbouring lines.
    double box = 1;
    double runs = 1;
    double run = 1;
    for (const auto& [index, extent, stride] : dimensions) {
      along.moves = along.moves || index.loops[depth].moves;
      along.stride += index.loops[depth].step * stride;
      const double width = std::min(index.width(depth), extent);
      box *= width;
      if (stride < run + line) {
        run += (width - 1) * stride;
      } else {
        runs *= width;
      }
    }
    if (!along.moves) continue;
    // The box is too large where an index has gaps, or where a fused loop wraps round.
    const double trips = levels[depth].trips();
    along.elements = std::clamp(box, inner.elements, inner.elements * trips);
    along.lines = std::clamp(runs * std::ceil(run / line), inner.lines, inner.lines * trips);
  }
  return footprint;
}

}  // namespace lw::cost
