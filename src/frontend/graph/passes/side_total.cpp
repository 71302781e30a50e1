// Lets a node reduce its own result while each piece of it is in the cache. The node then has two outputs.
//
//   Y = Conv(X)                   =>  Y = Conv(X)
//   M[c] = sum(y, x) Y[c, y, x]       Rows[y, c] = sum(x) Y[c, y, x]
//                                     M[c] = sum(y) Rows[y, c]

#include "frontend/graph/passes/side_total.h"

#include <algorithm>

#include "frontend/graph/merge_nodes.h"

namespace lw::graph {

std::optional<Node> reduced_by_rows(Node node) {
  auto* computation = std::get_if<Computation>(&node.definition);
  if (computation == nullptr || node.inputs.size() != 1) return std::nullopt;
  const Stage total = computation->stages.front();
  const Expr& element = total.values.front();
  const std::optional<Op> combine = total.reduction ? total.reduction->combiner.builtin() : std::nullopt;
  if (!total.reduction || !combine || total.reduction->axes.size() < 2 || !element.is_load() ||
      total.has_bounds())
    return std::nullopt;
  std::vector<Axis> outer = total.reduction->axes;
  if (element.args().size() <= outer.size() || element.args().size() - outer.size() > total.axes.size())
    return std::nullopt;
  std::vector<Axis> axes(total.axes.begin(), total.axes.begin() + static_cast<std::ptrdiff_t>(
                                                                      element.args().size() - outer.size()));
  std::vector<Axis> point = axes;
  point.insert(point.end(), outer.begin(), outer.end());
  if (element.args() != vars_of(point) || computation->tensor(element.name()).shape != extents_of(point))
    return std::nullopt;

  outer.pop_back();
  axes.insert(axes.end() - 1, outer.begin(), outer.end());
  const Tensor rows = computation->add_reduction("rows", axes, *combine, {point.back()}, element);
  std::vector<Stage>& stages = computation->stages;
  stages.front().reduction = Reduction{outer, total.reduction->combiner};
  stages.front().values = {rows(vars_of(axes))};
  std::rotate(stages.begin(), stages.end() - 1, stages.end());
  return node;
}

Node with_total(const Node& group, const Node& total) {
  Node merged = merge_nodes(std::array{&group, &total});
  merged.side_output = group.output;
  auto& computation = std::get<Computation>(merged.definition);
  computation.tensor(computation.stages[group.computation()->stages.size() - 1].name()).role = Role::Output;
  return merged;
}

}  // namespace lw::graph
