#include "compiler/rules/access.h"

#include <algorithm>

#include "compiler/ir/borders.h"
#include "compiler/ir/lanes.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "support/base/arithmetic.h"

namespace lw::rules {

Shape strides_of(const LoopTree& tree, Symbol name) {
  const Tensor& tensor = tree.tensor(name);
  const auto storage = tree.storage.find(name);
  if (storage == tree.storage.end()) return tensor.strides;
  Shape strides(tensor.shape.size());
  int64_t stride = 1;
  for (auto d = storage->second.order.rbegin(); d != storage->second.order.rend(); ++d) {
    strides[*d] = stride;
    stride *= tensor.shape[*d];
  }
  return strides;
}

bool is_among(const Axis& axis, const std::vector<Axis>& axes) {
  return std::ranges::count(axes, axis.name, &Axis::name) > 0;
}

size_t position_of(const Stage& stage, const Axis& axis) {
  const size_t spatial = std::ranges::find(stage.axes, axis.name, &Axis::name) - stage.axes.begin();
  if (spatial < stage.axes.size() || !stage.reduction) return spatial;
  const std::vector<Axis>& reduced = stage.reduction->axes;
  return spatial + (std::ranges::find(reduced, axis.name, &Axis::name) - reduced.begin());
}

std::vector<Axis> real_axes(std::vector<Axis> axes) {
  std::erase_if(axes, [](const Axis& axis) { return axis.extent <= 1; });
  return axes;
}

std::vector<Axis> without(std::vector<Axis> axes, const std::vector<Axis>& unwanted) {
  std::erase_if(axes, [&](const Axis& axis) { return is_among(axis, unwanted); });
  return axes;
}

std::vector<Axis> reduction_axes(const Stage& stage) {
  return stage.reduction ? stage.reduction->axes : std::vector<Axis>();
}

bool is_computed_in_run(const LoopTree& tree, Symbol tensor) {
  return tree.storage.contains(tensor) && !is_known_at_load(tree, tensor);
}

double points_on(const Path& path) {
  double points = 1;
  for (const Loop* loop : path) points *= static_cast<double>(loop->extent);
  return points;
}

Expr interior_offset(const LoopTree& tree, const Expr& load) {
  const Shape strides = strides_of(tree, load.name());
  Linear offset;
  for (size_t d = 0; d < strides.size(); ++d) offset.add(Linear::of(interior_of(load.arg(d))), strides[d]);
  return offset.expr();
}

std::optional<int64_t> stride_along(const LoopTree& tree, const Expr& load, const Axis& axis) {
  return Linear::of(interior_offset(tree, load)).slope(axis.name);
}

size_t dimension_along(const Expr& load, const Axis& axis) {
  return std::ranges::find_if(load.args(), [&](const Expr& index) { return mentions(index, axis.name); }) -
         load.args().begin();
}

std::vector<Axis> in_memory_order(const LoopTree& tree, const Expr& load, std::vector<Axis> axes) {
  std::ranges::stable_sort(axes, std::greater(), [&](const Axis& axis) {
    const int64_t stride = axis.extent > 1 ? std::abs(stride_along(tree, load, axis).value_or(0)) : 0;
    return stride == 0 ? INT64_MAX : stride;
  });
  return axes;
}

Expr written_element(const LoopTree& tree, const Stage& stage) {
  return tree.tensor(stage.name())(vars_of(stage.axes));
}

std::optional<Expr> largest_load(const LoopTree& tree, const Stage& stage) {
  const std::vector<Expr> loads = stage.loads();
  if (loads.empty()) return std::nullopt;
  return std::ranges::max(loads, {}, [&](const Expr& load) { return tree.tensor(load.name()).footprint(); });
}

bool slides_along(const Stage& stage, const Expr& load, const Axis& axis) {
  const std::vector<Axis> reduced = real_axes(reduction_axes(stage));
  return std::ranges::any_of(load.args(), [&](const Expr& index) {
    return mentions(index, axis.name) &&
           std::ranges::any_of(reduced, [&](const Axis& tap) { return mentions(index, tap.name); });
  });
}

int64_t registers_per_sum(const Stage& stage) {
  if (!stage.reduction) return 0;
  int64_t registers = 0;
  const int bytes = lane_bytes(stage.values);
  for (const Expr& initial : stage.reduction->combiner.initial)
    registers += ceil_div(size_of(initial.type()), bytes);
  return registers;
}

double operation_cost(const std::vector<Expr>& exprs) {
  constexpr double kSlowOperation = 12;
  double cost = 0;
  for (const Expr& root : exprs) {
    visit(simplify(root), [&](const Expr& expr) {
      const Op op = expr.op();
      if (op < Op::Cast || expr.type() == DType::I64) return;
      cost += is_math_function(op) || op == Op::Div ? kSlowOperation : 1;
    });
  }
  return cost;
}

bool is_pointwise_reader(const Block& reader, const Stage& stage) {
  if (reader.stage.reduction || reader.stage.is_recurrence()) return false;
  const std::vector<Expr> reads = reader.loads_of(stage);
  const std::vector<Expr>& indices = reads.front().args();
  for (size_t d = 0; d < indices.size(); ++d) {
    const auto axis = std::ranges::find(reader.stage.axes, indices[d], &Axis::var);
    const int64_t extent =
        axis != reader.stage.axes.end() ? axis->extent : static_cast<int64_t>(indices[d] == 0);
    if (extent == 0 || extent != stage.axes[d].extent) return false;
  }
  return points_of(reader.stage.axes) == points_of(stage.axes) &&
         std::ranges::all_of(reads, [&](const Expr& read) { return read.args() == indices; });
}

bool comes_from_afar(const LoopTree& tree, const Expr& load, const Target& target) {
  const Tensor& tensor = tree.tensor(load.name());
  return tensor.role == Role::Input && element_count(tensor.shape) * size_of(tensor.type) > target.l2_bytes;
}

}  // namespace lw::rules
