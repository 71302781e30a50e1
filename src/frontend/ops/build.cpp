#include "frontend/ops/build.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::ops {

TensorType TensorType::of(DType type, const Sizes& sizes) {
  return {type, room_for(sizes), is_open(sizes) ? sizes : Sizes()};
}

Dimensions dimensions(size_t begin, size_t end) {
  Dimensions result(end - begin);
  std::iota(result.begin(), result.end(), begin);
  return result;
}

Shape broadcast_shape(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t d = 0; d < shorter.size(); ++d) {
    int64_t& extent = result[result.size() - shorter.size() + d];
    if (extent == 1) extent = shorter[d];
    if (shorter[d] != 1 && shorter[d] != extent) {
      fail("the shapes {} and {} do not broadcast together", shape_text(a), shape_text(b));
    }
  }
  return result;
}

void check_broadcasts_to(const Shape& from, const Shape& to) {
  if (broadcast_shape(from, to) != to) fail("cannot broadcast {} to {}", shape_text(from), shape_text(to));
}

void check_same_type(const TensorType& a, const TensorType& b) {
  if (a.type != b.type)
    fail("the operands must have one type, not {} and {}", name_of(a.type), name_of(b.type));
}

void check_float(const TensorType& operand) {
  if (!is_float(operand.type)) fail("the operand must be a float, not {}", name_of(operand.type));
}

void check_bias(const TensorType& image, const std::optional<TensorType>& bias, int64_t filters) {
  if (!bias) return;
  check_same_type(image, *bias);
  if (bias->shape != Shape{filters})
    fail("the bias has shape {}, not [{}]", shape_text(bias->shape), filters);
}

std::vector<Axis> axes_over(const Shape& shape, std::string_view prefix) {
  std::vector<Axis> axes;
  axes.reserve(shape.size());
  for (const int64_t extent : shape) axes.push_back({fmt::format("{}{}", prefix, axes.size()), extent});
  return axes;
}

std::vector<Axis> axes_over(const TensorType& tensor, std::string_view prefix) {
  std::vector<Axis> axes = axes_over(tensor.shape, prefix);
  for (size_t d = 0; d < tensor.open.size(); ++d) axes[d] = axis_over(axes[d].name, tensor.open[d]);
  return axes;
}

std::vector<Axis> axes_over_sizes(const Sizes& sizes, std::string_view prefix) {
  return axes_over(TensorType::of(DType::Bool, sizes), prefix);
}

Expr clamped(const Expr& index, const Expr& extent) {
  return minimum(maximum(index, 0), simplify(is_open(extent) ? maximum(extent - 1, 0) : extent - 1));
}

Expr parts_of(const Expr& size, int64_t divisor) { return simplify((size + (divisor - 1)) / divisor); }

Expr product_of(const Sizes& sizes) {
  if (!is_open(sizes)) return element_count(room_for(sizes));
  Expr product = 1;
  for (const Expr& size : sizes) product = product * size;
  return simplify(product);
}

Expr position_in(const Sizes& sizes, const std::vector<Expr>& point) {
  Expr position = 0;
  for (size_t d = 0; d < sizes.size(); ++d) position = position * sizes[d] + point[d];
  return position;
}

Expr checked_position(const Expr& stored, const Expr& size) {
  if (!is_signed_integer(stored.type()))
    fail("indices must be signed integers, not {}", name_of(stored.type()));
  if (size == 0) fail("an empty dimension cannot be indexed");
  const Expr index = Expr::cast(DType::I64, stored);
  return check_index(select(index < 0, index + size, index), size);
}

Expr count_over(const TensorType& tensor, const Dimensions& counted) {
  Expr count = 1;
  for (const size_t d : counted) count = count * tensor.size(d);
  return simplify(count);
}

Expr read_broadcast(const Tensor& tensor, const std::vector<Axis>& point) {
  std::vector<Expr> indices;
  for (size_t d = 0; d < tensor.shape.size(); ++d) {
    const Axis& axis = point[point.size() - tensor.shape.size() + d];
    indices.push_back(tensor.shape[d] == axis.extent ? axis.var() : Expr(0));
  }
  return tensor(std::move(indices));
}

Tensor add_operand(Computation& computation, const TensorType& operand) {
  return computation.add_input(fmt::format("x{}", computation.tensors.size()), operand.type, operand.shape);
}

Tensor add_fold(Computation& computation, Symbol name, std::vector<Axis> axes, Op combine,
                const std::vector<Axis>& over, const Expr& value) {
  std::vector<Axis> kept;
  Substitution zeros;
  for (const Axis& axis : over) {
    if (axis.extent == 0) {
      return computation.add_map(name, std::move(axes), Combiner::of(combine, value.type()).initial.front());
    }
    if (axis.extent == 1) {
      zeros.emplace_back(axis.name, 0);
    } else {
      kept.push_back(axis);
    }
  }
  const Expr term = simplify(substitute(value, zeros));
  if (kept.empty()) return computation.add_map(name, std::move(axes), term);
  return computation.add_reduction(name, std::move(axes), combine, std::move(kept), term);
}

ReductionAxes::ReductionAxes(const Shape& shape, const Dimensions& reduced, bool keep_reduced) {
  for (const Axis& axis : axes_over(shape)) {
    if (std::ranges::binary_search(reduced, point.size())) {
      if (keep_reduced) result.push_back({axis.name, 1});
      over.push_back({fmt::format("r{}", over.size()), axis.extent});
      point.push_back(over.back());
    } else {
      result.push_back(axis);
      point.push_back(axis);
    }
  }
}

}  // namespace lw::ops
