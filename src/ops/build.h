#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "ir/computation.h"

// What the operators share. An operator is a function that returns a Computation whose inputs are its
// operands, in order, and whose last stage is its result. It refuses operands that do not fit.

namespace lw {

struct TensorType {
  DType type;
  Shape shape;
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

/// One axis for each extent, named by `prefix` and its position.
std::vector<Axis> axes_over(const Shape& shape, std::string_view prefix = "i");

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

}  // namespace lw
