#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/open_sizes.h"

namespace lw::ops {

/// Where a tensor's elements lie in a buffer, in elements.
struct Layout {
  int64_t offset = 0;
  Shape strides;

  friend bool operator==(const Layout&, const Layout&) = default;
};

inline Layout row_major(const Shape& shape) { return {0, row_major_strides(shape)}; }

/// Another arrangement of a tensor's elements, which needs no arithmetic.
class View {
 public:
  // Each takes the shape of the source first, and refuses what does not fit it.
  static View reshape(const Shape& from, Shape to);
  /// Dimension `d` of the result is dimension `order[d]` of the source.
  static View transpose(const Shape& from, const std::vector<size_t>& order);
  /// `steps` are positive.
  static View slice(const Shape& from, Shape starts, const Shape& steps, Shape extents);
  static View broadcast(const Shape& from, Shape to);
  /// A slice along one dimension of which an open size says how much is used, even if it keeps all the room.
  static View part(const Shape& from, size_t dimension, int64_t start, int64_t extent, int64_t step);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// Whether the result holds each element of the source exactly once.
  [[nodiscard]] bool is_invertible() const;
  [[nodiscard]] bool is_identity() const;
  [[nodiscard]] bool is_reshape() const { return reshapes_; }
  [[nodiscard]] View inverse() const;
  /// The result's layout, given the source's. Nothing for a reshape that strides cannot express.
  [[nodiscard]] std::optional<Layout> apply(const Layout& source) const;
  /// The result's sizes, given the source's. Refuses to cut an open dimension, or to merge it with others.
  [[nodiscard]] Sizes apply(const Sizes& source) const;

 private:
  /// One step along a dimension of the result is `step` steps along `source`; 0 repeats an element.
  struct Walk {
    size_t source;
    int64_t step;
  };

  View(Shape from, Shape shape) : from_(std::move(from)), shape_(std::move(shape)) {}

  Shape from_;
  Shape shape_;
  bool reshapes_ = false;
  bool is_part_ = false;
  Shape starts_;
  std::vector<Walk> walks_;
};

}  // namespace lw::ops
