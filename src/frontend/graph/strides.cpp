#include "frontend/graph/strides.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/simplify.h"
#include "frontend/ops/build.h"

namespace lw::graph {
namespace {

/// `order` lists the dimensions from outermost to innermost.
Shape dense_strides(const Shape& shape, const std::vector<size_t>& order) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (const size_t d : std::views::reverse(order)) {
    strides[d] = stride;
    stride *= shape[d];
  }
  return strides;
}

}  // namespace

Shape channels_last_strides(const Shape& shape) {
  std::vector<size_t> order = ops::dimensions(0, shape.size());
  if (order.size() > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return dense_strides(shape, order);
}

Shape strides_like(const Shape& shape, const Shape& model, const Shape& model_strides) {
  std::vector<size_t> order = ops::dimensions(0, shape.size());
  std::vector<size_t> places = order;
  std::erase_if(places, [&](size_t d) { return model[d] == 1 || model_strides[d] == 0; });
  std::vector<size_t> sorted = places;
  std::ranges::stable_sort(sorted, std::ranges::greater(), [&](size_t d) { return model_strides[d]; });
  for (size_t i = 0; i < places.size(); ++i) order[places[i]] = sorted[i];
  return dense_strides(shape, order);
}

Shape normalised_strides(const Shape& shape, Shape strides) {
  int64_t span = 1;
  for (size_t d = shape.size(); d-- > 0;) {
    if (shape[d] == 1) strides[d] = span;
    span = std::max(span, strides[d] * shape[d]);
  }
  return strides;
}

Unpadded unpadded_layout(const Sizes& whole, Sizes sizes, const ops::Layout& layout) {
  const Shape room = room_for(whole);
  // A distance is so many of the slices that an open dimension spans, for each such dimension.
  const auto unpadded = [&](int64_t distance) {
    Expr sum = 0;
    for (size_t d = 1; d < whole.size(); ++d) {
      if (!is_open(whole[d])) continue;
      const int64_t slice = element_count(ops::part(room, d, room.size()));
      sum = sum + ops::product_of(ops::part(whole, d, whole.size())) * (distance / slice);
      distance %= slice;
    }
    return simplify(sum + distance);
  };
  Unpadded result{.sizes = std::move(sizes), .offset = unpadded(layout.offset)};
  for (const int64_t stride : layout.strides) result.strides.push_back(unpadded(stride));
  return result;
}

}  // namespace lw::graph
