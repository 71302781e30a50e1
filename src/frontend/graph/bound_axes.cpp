#include "frontend/graph/bound_axes.h"

#include <algorithm>

#include "compiler/ir/traverse.h"
#include "support/base/error.h"

namespace lw::graph {
namespace {

Axis* axis_at(Stage& stage, const Expr& index) {
  for (std::vector<Axis>* axes : {&stage.axes, stage.reduction ? &stage.reduction->axes : &stage.axes}) {
    const auto found = std::ranges::find(*axes, index, &Axis::var);
    if (found != axes->end()) return &*found;
  }
  return nullptr;
}

void bound_stage(Stage& stage, const std::unordered_map<Symbol, Sizes>& open) {
  const std::vector<Axis> given = stage.all_axes();
  std::vector<Expr> into_fixed;
  for (const Expr& load : stage.loads()) {
    const auto sizes = open.find(load.name());
    for (size_t d = 0; d < load.args().size(); ++d) {
      const Expr& index = load.arg(d);
      const auto is_bounded_here = [&](const Axis& axis) { return axis.bound && mentions(index, axis.name); };
      if (contains(index, Op::Size) || std::ranges::any_of(given, is_bounded_here)) continue;
      if (sizes == open.end() || !is_open(sizes->second[d])) {
        into_fixed.push_back(index);
        continue;
      }
      const Expr& size = sizes->second[d];
      Axis* axis = axis_at(stage, index);
      if (axis == nullptr || axis->extent != room_for(size) || axis->bound.value_or(size) != size)
        fail("it needs a fixed size");
      axis->bound = size;
    }
  }
  for (const Expr& index : into_fixed) {
    const Axis* axis = axis_at(stage, index);
    if (axis != nullptr && axis->bound) fail("an open size meets a fixed one");
  }
}

}  // namespace

void bound_axes(Computation& computation, std::unordered_map<Symbol, Sizes> open) {
  if (open.empty() && std::ranges::none_of(computation.stages, &Stage::has_bounds)) return;
  for (Stage& stage : computation.stages) {
    bound_stage(stage, open);
    for (const Symbol output : stage.outputs) open.emplace(output, sizes_of(stage.axes));
  }
}

}  // namespace lw::graph
