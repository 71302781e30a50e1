// Moves a constant factor from the large operand of a product to the small one. Attention would otherwise
// scale all the keys of its cache for each new token.
//
//   k2 = Mul(k, 0.35)    =>  q2 = Mul(q, 0.35)
//   s = MatMul(q, k2)        s = MatMul(q2, k)

#include "frontend/graph/passes/scale_smaller_operand.h"
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include "compiler/ir/contraction.h"
#include "frontend/graph/edit.h"

namespace lw::graph {
namespace {

constexpr int64_t kTimesAsLarge = 4;

/// A factor above 1 might make the other operand overflow.
std::optional<Expr> shrinking_factor(const Graph& graph, const Node& node) {
  const Computation* computation = node.computation();
  if (computation == nullptr || computation->stages.size() != 1 || node.inputs.size() != 1)
    return std::nullopt;
  const Stage& stage = computation->stages.front();
  const Expr& value = stage.values.front();
  if (stage.reduction || value.op() != Op::Mul || !is_float(value.type()) || !value.arg(0).is_load() ||
      value.arg(0).args() != vars_of(stage.axes) || value.arg(1).op() != Op::Const ||
      graph.value(node.inputs.front()).tensor_type().sizes() !=
          graph.value(node.output).tensor_type().sizes())
    return std::nullopt;
  constexpr double kLeast = 1e-3;
  const double magnitude = std::abs(value.arg(1).value().real());
  return magnitude >= kLeast && magnitude <= 1 ? std::optional(value.arg(1)) : std::nullopt;
}

bool is_product(const Node& node) {
  return node.computation() != nullptr && node.inputs.size() == 2 && node.computation()->stages.size() == 1 &&
         is_bilinear(node.computation()->stages.front());
}

}  // namespace

std::vector<Node> scale_smaller_operand(Graph& graph, const std::vector<Node>& nodes) {
  const std::vector<int> uses = count_uses(graph, nodes);
  std::map<ValueId, std::pair<const Node*, Expr>> scalings;
  std::vector<Node> result;
  for (const Node& given : nodes) {
    if (const std::optional<Expr> factor = shrinking_factor(graph, given); factor && uses[given.output] == 1)
      scalings.try_emplace(given.output, &given, *factor);
    Node node = given;
    for (size_t side = 0; side < 2 && is_product(node); ++side) {
      const auto found = scalings.find(node.inputs[side]);
      if (found == scalings.end()) continue;
      const auto& [scaling, factor] = found->second;
      const Value small = graph.value(node.inputs[1 - side]);
      if (small.constant || graph.value(scaling->inputs.front()).constant ||
          kTimesAsLarge * element_count(small.shape) > element_count(graph.value(scaling->output).shape))
        continue;
      Computation scaled = copy_of(small);
      Expr& value = scaled.stages.back().values.front();
      value = value * factor;
      const ValueId id = graph.add_value({.type = small.type, .shape = small.shape, .open = small.open});
      result.push_back({scaling->origins, std::move(scaled), {std::exchange(node.inputs[1 - side], id)}, id});
      node.inputs[side] = scaling->inputs.front();
    }
    result.push_back(std::move(node));
  }
  return live_nodes(graph, result);
}

}  // namespace lw::graph
