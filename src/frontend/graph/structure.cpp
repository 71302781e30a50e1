#include "frontend/graph/structure.h"

#include <algorithm>

namespace lw::graph {
namespace {

/// Whether a load runs over whole dimensions, in the order of `axes`.
bool is_in_order(const Expr& load, const Tensor& tensor, const std::vector<Axis>& axes) {
  auto next = axes.begin();
  for (size_t d = 0; d < tensor.shape.size(); ++d) {
    const Expr& index = load.arg(d);
    if (tensor.shape[d] == 1 && (index.op() == Op::Const || index.op() == Op::Var)) continue;
    next = std::ranges::find(next, axes.end(), index, &Axis::var);
    if (next == axes.end() || next->extent != tensor.shape[d]) return false;
    ++next;
  }
  return true;
}

}  // namespace

Structure structure_of(const Computation& computation) {
  bool reduces = false;
  bool in_order = true;
  for (const Stage& stage : computation.stages) {
    if (is_bilinear(stage)) return Structure::Heavy;
    reduces = reduces || stage.reduction.has_value();
    const std::vector<Axis> axes = stage.all_axes();
    for (const Expr& load : stage.loads()) {
      in_order = in_order && is_in_order(load, computation.tensor(load.name()), axes);
    }
  }
  if (reduces) return in_order ? Structure::Rows : Structure::Heavy;
  return in_order ? Structure::Pointwise : Structure::Rearranging;
}

}  // namespace lw::graph
