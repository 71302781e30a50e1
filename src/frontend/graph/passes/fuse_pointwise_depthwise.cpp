// Fuses the first two layers of an inverted residual block. Brackets mark a fused node.
//
//   [Conv 1x1, Clip] -> [depthwise Conv, Clip]  =>  [Conv 1x1, Clip, depthwise Conv, Clip]

#include "frontend/graph/passes/fuse_pointwise_depthwise.h"

#include <algorithm>
#include <array>
#include <map>

#include "frontend/graph/edit.h"
#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/structure.h"

namespace lw::graph {
namespace {

/// A node's one reduction, if that is a contraction with channels-last results.
const Stage* only_contraction(const Node& node) {
  if (node.computation() == nullptr || node.preference != Preference::ChannelsLast) return nullptr;
  const std::vector<Stage>& stages = node.computation()->stages;
  const auto reduces = [](const Stage& stage) { return stage.reduction.has_value(); };
  const auto sum = std::ranges::find_if(stages, ops::is_contraction);
  return sum != stages.end() && std::ranges::count_if(stages, reduces) == 1 ? &*sum : nullptr;
}

/// Whether a node is a convolution that sums over all channels and nothing else.
bool is_pointwise_convolution(const Node& node) {
  const Stage* sum = only_contraction(node);
  if (sum == nullptr || sum->axes.size() < 4 || sum->all_axes().size() != sum->axes.size() + 1) return false;
  const Expr& image = sum->values.front().arg(0);
  return image.args().size() == sum->axes.size() && image.arg(1) == sum->all_axes().back().var();
}

/// Whether a node is a depthwise convolution of its first input, and reads that nowhere else.
bool is_depthwise(const Node& node) {
  const Stage* sum = only_contraction(node);
  if (sum == nullptr || sum->axes.size() < 4) return false;
  const Computation& computation = *node.computation();
  const Symbol input = computation.arguments().front().name;
  const auto reads_input = [&](const Stage& stage) { return stage.reads(input); };
  if (std::ranges::count_if(computation.stages, reads_input) != 1) return false;
  const Stage& reader = *std::ranges::find_if(computation.stages, reads_input);
  const Expr& image = sum->values.front().arg(0);
  return (image.name() == input || image.name() == reader.name()) && image.args().size() > 1 &&
         image.arg(1) == sum->axes[1].var();
}

}  // namespace

std::vector<Node> fuse_pointwise_depthwise(const Graph& graph, std::vector<Node> nodes) {
  std::vector<int> uses = count_uses(graph, nodes);
  std::map<ValueId, const Node*> products;
  for (Node& node : nodes) {
    if (uses[node.output] == 1 && is_pointwise_convolution(node)) products.emplace(node.output, &node);
    const auto product = node.inputs.empty() ? products.end() : products.find(node.inputs.front());
    if (product == products.end() || !is_depthwise(node)) continue;
    node = merge_nodes(std::array<const Node*, 2>{product->second, &node});
    uses[product->first] = 0;
  }
  std::erase_if(nodes,
                [&](const Node& node) { return products.contains(node.output) && uses[node.output] == 0; });
  return nodes;
}

}  // namespace lw::graph
