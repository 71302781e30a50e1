#include "frontend/ops/scatter.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "frontend/ops/elementwise.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

/// How a scatter's elements and updates meet.
struct Routing {
  /// Of the result.
  std::vector<Axis> axes;
  /// Those of them on which it depends whether an element is hit.
  std::vector<Axis> deciding;
  /// Counts the updates that could hit an element.
  Axis turn;
  Expr hits;
  /// The update of a turn, for the element.
  std::function<Expr(const Expr& turn)> update;
};

Op operation_of(Update update) {
  switch (update) {
    case Update::Product: return Op::Mul;
    case Update::Maximum: return Op::Max;
    case Update::Minimum: return Op::Min;
    default: return Op::Add;
  }
}

void add_scatter(Computation& computation, const Tensor& data, const Routing& routing, Update update) {
  const auto of_hits = [&](Symbol name, const std::vector<Axis>& axes, Op combine, const Expr& value) {
    const Expr term = select(routing.hits, value, Combiner::of(combine, value.type()).initial.front());
    return add_fold(computation, name, axes, combine, {routing.turn}, term)(vars_of(axes));
  };
  const Expr old = data(vars_of(routing.axes));
  const Expr turn = routing.turn.var();
  if (update == Update::Last) {
    const Expr last = of_hits("last", routing.deciding, Op::Max, turn);
    computation.add_map("y", routing.axes,
                        select(last >= 0, routing.update(clamped(last, routing.turn.size())), old));
    return;
  }
  const Op combine = operation_of(update);
  // A sum of narrow integers could wrap where their mean does not.
  const DType type =
      update == Update::Mean && is_integer(data.type) && size_of(data.type) < 8 ? DType::I64 : data.type;
  const Expr sent = of_hits("sent", routing.axes, combine, Expr::cast(type, routing.update(turn)));
  Expr result = Expr::make(combine, {Expr::cast(type, old), sent});
  if (update == Update::Mean)
    result = result / Expr::cast(type, of_hits("count", routing.deciding, Op::Add, 1) + 1);
  computation.add_map("y", routing.axes, Expr::cast(data.type, result));
}

}  // namespace

Computation scatter_elements(const TensorType& data, const TensorType& indices, const TensorType& updates,
                             size_t dimension, Update update) {
  check_same_type(data, updates);
  const auto fits = [&](size_t d) {
    return d == dimension || simplify(indices.size(d) > data.size(d)) != boolean(true);
  };
  if (indices.shape != updates.shape || indices.shape.size() != data.shape.size() ||
      !std::ranges::all_of(dimensions(0, data.shape.size()), fits)) {
    fail("indices of shape {} and updates of shape {} do not fit {}", shape_text(indices.shape),
         shape_text(updates.shape), shape_text(data.shape));
  }
  if (element_count(updates.shape) == 0) return copy(data);
  Computation computation;
  const Tensor target = add_operand(computation, data);
  const Tensor places = add_operand(computation, indices);
  const Tensor values = add_operand(computation, updates);
  const std::vector<Axis> axes = axes_over(data);
  const Axis turn = axis_over("turn", indices.size(dimension));
  std::vector<Expr> point = vars_of(axes);
  Expr covered = boolean(true);
  for (size_t d = 0; d < axes.size(); ++d) {
    if (d == dimension || indices.size(d) == data.size(d)) continue;
    covered = covered && point[d] < indices.size(d);
    point[d] = clamped(point[d], indices.size(d));
  }
  const Expr place = checked_position(places(replaced(point, dimension, turn.var())), data.size(dimension));
  const auto value_at = [&](const Expr& index) { return values(replaced(point, dimension, index)); };
  add_scatter(computation, target,
              {axes, axes, turn, covered && equal(axes[dimension].var(), place), value_at}, update);
  return computation;
}

Computation scatter_slices(const TensorType& data, const TensorType& indices, const TensorType& updates,
                           Update update) {
  check_same_type(data, updates);
  if (element_count(updates.shape) == 0) return copy(data);
  Computation computation;
  const Tensor target = add_operand(computation, data);
  const Tensor places = add_operand(computation, indices);
  const Tensor values = add_operand(computation, updates);
  const std::vector<Axis> axes = axes_over(data);
  const auto coordinates = static_cast<size_t>(indices.shape.back());
  const Axis turn = axis_over("turn", indices.size(0));
  Expr hits = boolean(true);
  for (size_t d = 0; d < coordinates; ++d)
    hits = hits && equal(axes[d].var(), checked_position(places({turn.var(), d}), data.size(d)));
  const auto value_at = [&](const Expr& index) {
    return values(joined({index}, vars_of(part(axes, coordinates, axes.size()))));
  };
  add_scatter(computation, target, {axes, part(axes, 0, coordinates), turn, hits, value_at}, update);
  return computation;
}

Computation checked_starts(const TensorType& starts, const Expr& end) {
  Computation computation;
  const std::vector<Axis> axes = axes_over(starts);
  computation.add_map(
      "y", axes, check_index(Expr::cast(DType::I64, add_operand(computation, starts)(vars_of(axes))), end));
  return computation;
}

Computation overwrite_rows(const std::vector<TensorType>& operands, size_t dimension, const Expr& size,
                           bool wraps) {
  const TensorType& data = operands[0];
  const TensorType& rows = operands[1];
  check_same_type(data, rows);
  const Expr extent = data.size(dimension);
  if (rows.shape.size() != data.shape.size() || replaced(rows.sizes(), dimension, extent) != data.sizes() ||
      operands[2].shape != Shape{data.shape.front()}) {
    fail("an update of shape {} with indices of shape {} does not fit {}", shape_text(rows.shape),
         shape_text(operands[2].shape), shape_text(data.shape));
  }
  const Expr length = rows.size(dimension);
  Computation computation;
  const std::vector<Axis> axes = axes_over_sizes(replaced(data.sizes(), dimension, size));
  const std::vector<Expr> point = vars_of(axes);
  const Tensor old = add_operand(computation, data);
  const Tensor fresh = add_operand(computation, rows);
  const Expr start = Expr::cast(DType::I64, add_operand(computation, operands[2])({point.front()}));
  const Expr zero = constant(data.type, 0);
  Expr value = extent == 0 ? zero : old(point);
  if (extent != 0 && extent != size)
    value = select(point[dimension] < extent,
                   old(replaced(point, dimension, clamped(point[dimension], old.shape[dimension]))), zero);
  const Expr offset = wraps ? (point[dimension] - start % extent) % extent : point[dimension] - start;
  if (length != 0)
    value = select(offset >= 0 && offset < length, fresh(replaced(point, dimension, clamped(offset, length))),
                   value);
  computation.add_map("y", axes, value);
  return computation;
}

}  // namespace lw::ops
