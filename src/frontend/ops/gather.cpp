#include "frontend/ops/gather.h"

#include <algorithm>

#include "support/base/error.h"

namespace lw::ops {
namespace {

Expr checked(const Expr& stored, const Expr& size) {
  // add_result refuses an empty source, unless nothing is taken from it.
  return checked_position(stored, size == 0 ? Expr(1) : size);
}

void add_result(Computation& computation, const std::vector<Axis>& axes, const Tensor& data,
                std::vector<Expr> point) {
  if (element_count(data.shape) == 0 && element_count(extents_of(axes)) > 0) {
    fail("cannot gather from the empty shape {}", shape_text(data.shape));
  }
  computation.add_map("y", axes, data(std::move(point)));
}

}  // namespace

Computation gather(const TensorType& data, const TensorType& indices, size_t dimension) {
  Computation computation;
  const Tensor source = add_operand(computation, data);
  const std::vector<Axis> picks = axes_over(indices.shape, "j");
  const std::vector<Axis> own = axes_over(data.shape);
  std::vector<Expr> point = vars_of(own);
  point[dimension] = checked(add_operand(computation, indices)(vars_of(picks)), data.size(dimension));
  add_result(computation,
             joined(joined(part(own, 0, dimension), picks), part(own, dimension + 1, own.size())), source,
             std::move(point));
  return computation;
}

Computation gather_elements(const TensorType& data, const TensorType& indices, size_t dimension) {
  const bool fits = indices.shape.size() == data.shape.size() &&
                    std::ranges::all_of(dimensions(0, data.shape.size()), [&](size_t d) {
                      return d == dimension || indices.shape[d] <= data.shape[d];
                    });
  if (!fits) fail("indices of shape {} do not fit {}", shape_text(indices.shape), shape_text(data.shape));
  Computation computation;
  const Tensor source = add_operand(computation, data);
  const std::vector<Axis> axes = axes_over(indices.shape);
  std::vector<Expr> point = vars_of(axes);
  point[dimension] = checked(add_operand(computation, indices)(point), data.size(dimension));
  add_result(computation, axes, source, std::move(point));
  return computation;
}

Computation gather_slices(const TensorType& data, const TensorType& indices, size_t batch) {
  const size_t rank = data.shape.size();
  if (batch >= indices.shape.size() || batch + static_cast<size_t>(indices.shape.back()) > rank ||
      part(indices.shape, 0, batch) != part(data.shape, 0, batch)) {
    fail("indices of shape {} do not fit {}", shape_text(indices.shape), shape_text(data.shape));
  }
  Computation computation;
  const Tensor source = add_operand(computation, data);
  const Tensor coordinates = add_operand(computation, indices);
  const std::vector<Axis> picks = axes_over(part(indices.shape, 0, indices.shape.size() - 1), "j");
  std::vector<Expr> point = vars_of(part(picks, 0, batch));
  for (int64_t coordinate = 0; coordinate < indices.shape.back(); ++coordinate) {
    point.push_back(checked(coordinates(joined(vars_of(picks), {coordinate})), data.size(point.size())));
  }
  const std::vector<Axis> rest = axes_over(part(data.shape, point.size(), rank));
  add_result(computation, joined(picks, rest), source, joined(point, vars_of(rest)));
  return computation;
}

}  // namespace lw::ops
