#include "frontend/ops/correlation.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/linear.h"
#include "compiler/ir/traverse.h"

namespace lw::ops {
namespace {

std::optional<Correlation::Slide> slide_in(const Correlation& found, size_t dimension) {
  const Linear index = Linear::of(found.image.arg(dimension));
  const auto is_only_here = [&](const Axis& axis) {
    return axis.extent > 1 && index.slope(axis.name).value_or(0) > 0 &&
           std::ranges::count_if(found.image.args(),
                                 [&](const Expr& each) { return mentions(each, axis.name); }) == 1;
  };
  const auto tap = std::ranges::find_if(found.depth, is_only_here);
  const auto position = std::ranges::find_if(found.others, [&](const Axis& axis) {
    return is_only_here(axis) && !mentions(found.weights, axis.name);
  });
  if (tap == found.depth.end() || position == found.others.end()) return std::nullopt;
  const int64_t dilation = index.scale_of(tap->var());
  const int64_t stride = index.scale_of(position->var());
  if (stride > 1 && (dilation > 1 || stride >= tap->extent)) return std::nullopt;
  const Expr offset = Linear(index).add_term(position->var(), -stride).add_term(tap->var(), -dilation).expr();
  // Those that slide in the end are among `others` still, so an offset may only have axes of the weights.
  const auto upsets = [&](const Axis& axis) {
    return mentions(offset, axis.name) && !mentions(found.weights, axis.name);
  };
  if (std::ranges::any_of(found.depth, [&](const Axis& axis) { return mentions(offset, axis.name); }) ||
      std::ranges::any_of(found.others, upsets)) {
    return std::nullopt;
  }
  return {{dimension, *position, *tap, stride, dilation, offset}};
}

}  // namespace

std::set<Symbol> known_at_load(const Computation& computation) {
  std::set<Symbol> known;
  for (const Tensor& tensor : computation.tensors) {
    if (tensor.role == Role::Constant) known.insert(tensor.name);
  }
  for (const Stage& stage : computation.stages) {
    if (computation.tensor(stage.name()).role == Role::Temporary &&
        std::ranges::all_of(stage.loads(), [&](const Expr& load) { return known.contains(load.name()); })) {
      known.insert(stage.outputs.begin(), stage.outputs.end());
    }
  }
  return known;
}

Computation stages_behind(const Computation& computation, std::set<Symbol> needed) {
  const auto is_needed = [&](Symbol name) { return needed.contains(name); };
  Computation part;
  for (const Stage& stage : std::views::reverse(computation.stages)) {
    if (std::ranges::none_of(stage.outputs, is_needed)) continue;
    needed.insert(stage.outputs.begin(), stage.outputs.end());
    for (const Expr& load : stage.loads()) needed.insert(load.name());
    part.stages.insert(part.stages.begin(), stage);
  }
  for (Tensor tensor : computation.tensors) {
    const bool is_input = tensor.role == Role::Input || tensor.role == Role::Constant;
    if (!is_input && !is_needed(tensor.name)) continue;
    if (!is_input) {
      tensor.role = Role::Temporary;
      tensor.strides = row_major_strides(tensor.shape);
    }
    part.tensors.push_back(std::move(tensor));
  }
  return part;
}

std::optional<Correlation> as_correlation(const Computation& computation, const Stage& stage) {
  const Expr& value = stage.values.front();
  if (!stage.reduction || stage.reduction->combiner.builtin() != Op::Add || value.op() != Op::Mul ||
      !std::ranges::all_of(value.args(), &Expr::is_load) || stage.loads().size() != 2 ||
      contains(value, Op::CheckIndex)) {
    return std::nullopt;
  }
  const std::set<Symbol> known = known_at_load(computation);
  const size_t constant = known.contains(value.arg(0).name()) ? 0 : 1;
  if (!known.contains(value.arg(constant).name()) || known.contains(value.arg(1 - constant).name()))
    return std::nullopt;

  Correlation found{value.arg(1 - constant), value.arg(constant), {}, stage.axes, stage.reduction->axes};
  for (size_t dimension = 0; dimension < found.image.args().size(); ++dimension) {
    if (const std::optional<Correlation::Slide> slide = slide_in(found, dimension))
      found.slides.push_back(*slide);
  }
  for (const Correlation::Slide& slide : found.slides) {
    std::erase_if(found.others, [&](const Axis& axis) { return axis.name == slide.position.name; });
    std::erase_if(found.depth, [&](const Axis& axis) { return axis.name == slide.tap.name; });
  }
  return found.slides.empty() ? std::nullopt : std::optional(std::move(found));
}

std::vector<Axis> those_in(const Expr& expr, std::vector<Axis> axes) {
  std::erase_if(axes, [&](const Axis& axis) { return !mentions(expr, axis.name); });
  return axes;
}

Ranges ranges_over(const std::vector<Axis>& axes) {
  Ranges ranges;
  for (const Axis& axis : axes) ranges.set(axis.name, {0, axis.extent - 1});
  return ranges;
}

}  // namespace lw::ops
