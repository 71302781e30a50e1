#include "compiler/ir/typical_sizes.h"
#include <algorithm>
#include <unordered_map>
#include "compiler/ir/open_sizes.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"

namespace lw::inline ir {
namespace {

/// The rules unroll a shorter axis whole, unless it has just one point.
constexpr int64_t kLeastTypicalExtent = 5;

Expr with_constant_sizes(const Expr& root) {
  return rewrite(root, [](const Expr& expr) { return expr.op() == Op::Size ? expr.arg(3) : expr; });
}

template <typename Action>
void for_each_open_axis(Stage& stage, const Action& action) {
  for (Axis& axis : stage.axes) {
    if (axis.bound) action(axis);
  }
  if (!stage.reduction) return;
  for (Axis& axis : stage.reduction->axes) {
    if (axis.bound) action(axis);
  }
}

int64_t typical_extent(const Axis& axis) {
  return std::clamp<int64_t>(typical_of(axis.size()).value().integer(), 1, axis.extent);
}

/// Gives each result the extents of its stage, and each input those that are read of it.
void fit_shapes(Computation& computation) {
  std::unordered_map<Symbol, Shape> read;
  for (const Stage& stage : computation.stages) {
    for (const Symbol output : stage.outputs) computation.tensor(output).shape = extents_of(stage.axes);
    Ranges ranges;
    for (const Axis& axis : stage.all_axes())
      ranges.set(axis.name, {0, std::max<int64_t>(axis.extent, 1) - 1});
    for (const Expr& load : stage.loads()) {
      const Shape& room = computation.tensor(load.name()).shape;
      Shape& extents = read.try_emplace(load.name(), room.size(), 0).first->second;
      for (size_t d = 0; d < room.size(); ++d) {
        const int64_t last = ranges.of(simplify(with_constant_sizes(load.arg(d)), ranges)).hi;
        extents[d] = std::max(extents[d], std::min(std::max<int64_t>(last, 0), room[d] - 1) + 1);
      }
    }
  }
  for (auto& [name, extents] : read) {
    if (Tensor& tensor = computation.tensor(name); tensor.role == Role::Input)
      tensor.shape = std::move(extents);
  }
}

}  // namespace

Expr typical_of(const Expr& formula) { return simplify(with_constant_sizes(formula)); }

Computation with_typical_room(Computation computation) {
  if (!has_open_sizes(computation)) return computation;
  for (Stage& stage : computation.stages) {
    for_each_open_axis(stage, [](Axis& axis) {
      const int64_t typical = typical_extent(axis);
      axis.extent = typical == 1 ? 1 : std::min(std::max(typical, kLeastTypicalExtent), axis.extent);
    });
  }
  fit_shapes(computation);
  return computation;
}

Computation with_typical_sizes(const Computation& computation) {
  Computation result = computation;
  if (!has_open_sizes(computation)) return result;
  for (Stage& stage : result.stages) {
    for_each_open_axis(stage, [](Axis& axis) { axis.bound = axis.extent = typical_extent(axis); });
    for (Expr& value : stage.values) value = with_constant_sizes(value);
  }
  fit_shapes(result);
  for (Tensor& tensor : result.tensors) {
    if (tensor.role == Role::Temporary) tensor.strides = row_major_strides(tensor.shape);
    const std::optional<Unpadded> place = std::exchange(tensor.unpadded, std::nullopt);
    for (size_t d = 0; place && d < tensor.shape.size(); ++d) {
      tensor.shape[d] = typical_of(place->sizes[d]).value().integer();
      tensor.strides[d] = typical_of(place->strides[d]).value().integer();
    }
  }
  return result;
}

Task with_typical_sizes(Task task) {
  for (Computation& variant : task.variants) variant = with_typical_sizes(variant);
  return task;
}

bool has_open_sizes(const Computation& computation) {
  const auto is_open_stage = [](const Stage& stage) { return stage.has_bounds() || stage.reads_open_size(); };
  return std::ranges::any_of(computation.stages, is_open_stage) ||
         std::ranges::any_of(computation.tensors,
                             [](const Tensor& tensor) { return tensor.unpadded.has_value(); });
}

}  // namespace lw::inline ir
