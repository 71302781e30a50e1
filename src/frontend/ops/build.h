#pragma once

#include <functional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "compiler/ir/open_sizes.h"

// What the operators share. An operator is a function that returns a Computation whose inputs are its
// operands, in order, and whose last stage is its result. It refuses operands that do not fit.

namespace lw::ops {

struct TensorType {
  DType type;
  /// With room for the most of an open size.
  Shape shape;
  /// The size of each dimension if any is open, and otherwise empty.
  Sizes open;

  static TensorType of(DType type, const Sizes& sizes);
  [[nodiscard]] Expr size(size_t dimension) const {
    return open.empty() ? shape[dimension] : open[dimension];
  }
  [[nodiscard]] Sizes sizes() const { return open.empty() ? sizes_of(shape) : open; }
};

/// Positions of dimensions, in ascending order.
using Dimensions = std::vector<size_t>;

/// From `begin` up to `end`, which is left out.
Dimensions dimensions(size_t begin, size_t end);

/// NumPy's rule.
Shape broadcast_shape(const Shape& a, const Shape& b);
void check_broadcasts_to(const Shape& from, const Shape& to);
void check_same_type(const TensorType& a, const TensorType& b);
void check_float(const TensorType& operand);
void check_bias(const TensorType& image, const std::optional<TensorType>& bias, int64_t filters);

/// One axis for each extent, named by `prefix` and its position.
std::vector<Axis> axes_over(const Shape& shape, std::string_view prefix = "i");
std::vector<Axis> axes_over_sizes(const Sizes& sizes, std::string_view prefix = "i");
std::vector<Axis> axes_over(const TensorType& tensor, std::string_view prefix = "i");

/// The nearest index in [0, extent).
Expr clamped(const Expr& index, const Expr& extent);
/// `ceil(size / divisor)`, simplified.
Expr parts_of(const Expr& size, int64_t divisor);
Expr product_of(const Sizes& sizes);
/// Where a point lies among the elements of a tensor of these sizes, in row-major order.
Expr position_in(const Sizes& sizes, const std::vector<Expr>& point);

/// An index from data, which counts from the end if it is negative, and fails the run if it is out of range.
Expr checked_position(const Expr& stored, const Expr& size);

/// The product of some of a tensor's sizes.
Expr count_over(const TensorType& tensor, const Dimensions& counted);

/// The items from `begin` up to `end`.
template <typename T>
std::vector<T> part(const std::vector<T>& items, size_t begin, size_t end) {
  return {items.begin() + static_cast<std::ptrdiff_t>(begin),
          items.begin() + static_cast<std::ptrdiff_t>(end)};
}

template <typename T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The items with another at one position.
template <typename T>
std::vector<T> replaced(std::vector<T> items, size_t position, const std::type_identity_t<T>& item) {
  items[position] = item;
  return items;
}

/// The element of `tensor` at `point`, when broadcast to the extents of `point`.
Expr read_broadcast(const Tensor& tensor, const std::vector<Axis>& point);

/// Adds the next operand.
Tensor add_operand(Computation& computation, const TensorType& operand);

/// Adds a reduction without its axes of extent 1; a map if no axis is left, or if one is empty.
Tensor add_fold(Computation& computation, Symbol name, std::vector<Axis> axes, Op combine,
                const std::vector<Axis>& over, const Expr& value);

/// The axes of a reduction of a tensor over some of its dimensions.
struct ReductionAxes {
  ReductionAxes(const Shape& shape, const Dimensions& reduced, bool keep_reduced);

  /// Of the result, with extent 1 for a reduced dimension that is kept.
  std::vector<Axis> result;
  std::vector<Axis> over;
  /// For each dimension of the tensor, the one of `result` or `over` that indexes it.
  std::vector<Axis> point;
};

}  // namespace lw::ops
