// Fuses a convolution with the pool that reads it. Brackets mark a fused node.
//
//   [Conv, Relu] -> MaxPool  =>  [Conv, Relu, MaxPool]

#include "frontend/graph/passes/fuse_convolution_pool.h"

#include <algorithm>
#include <array>
#include <map>

#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/structure.h"
#include "frontend/ops/variants.h"

namespace lw::graph {
namespace {

// Threads divide a larger image by rows, and a pool over all of it does best to follow them on its own.
constexpr int64_t kMostPixelsOfGlobalPool = 256;

/// A node's one reduction of values that change from run to run, if it has just one.
const Stage* only_reduction(const Node& node) {
  if (node.computation() == nullptr) return nullptr;
  const std::vector<Stage>& stages = node.computation()->stages;
  const std::unordered_set<Symbol> varying = varying_tensors(*node.computation());
  const auto reduces = [&](const Stage& stage) { return stage.reduction && varying.contains(stage.name()); };
  return std::ranges::count_if(stages, reduces) == 1 ? &*std::ranges::find_if(stages, reduces) : nullptr;
}

/// Whether a node is a convolution with constant weights, all of whose filters read the same channels.
bool is_dense_convolution(const Node& node, const Shape& result) {
  const Stage* sum = only_reduction(node);
  if (sum == nullptr || node.preference != Preference::ChannelsLast || !ops::is_contraction(*sum) ||
      result.size() < 4 || extents_of(sum->axes) != result ||
      element_count(result) == result[0] * result[1]) {
    return false;
  }
  const Expr& term = sum->values.front();
  return !mentions(term.arg(0), sum->axes[1].name) &&
         !varying_tensors(*node.computation()).contains(term.arg(1).name());
}

/// Whether a node reduces windows of its first input, or all of a small one, a channel at a time.
bool is_pool(const Node& node, const Shape& image) {
  const Stage* pool = only_reduction(node);
  if (pool == nullptr || pool->axes.size() < 2 || pool->loads().size() != 1) return false;
  const Computation& computation = *node.computation();
  const Symbol input = computation.arguments().front().name;
  const auto reads_input = [&](const Stage& stage) { return stage.reads(input); };
  if (std::ranges::count_if(computation.stages, reads_input) != 1) return false;
  const Expr cell = pool->loads().front();
  const Stage& reader = *std::ranges::find_if(computation.stages, reads_input);
  if ((cell.name() != input && cell.name() != reader.name()) || cell.args().size() != image.size() ||
      cell.arg(1) != pool->axes[1].var()) {
    return false;
  }
  if (points_of(pool->axes) == static_cast<double>(image[0] * image[1]))
    return image[0] == 1 && element_count(image) <= kMostPixelsOfGlobalPool * image[1];
  return node.preference == Preference::ChannelsLast;
}

}  // namespace

std::vector<Node> fuse_convolution_pool(const Graph& graph, std::vector<Node> nodes) {
  std::vector<int> uses = count_uses(graph, nodes);
  std::map<ValueId, const Node*> convolutions;
  for (Node& node : nodes) {
    if (uses[node.output] == 1 && is_dense_convolution(node, graph.value(node.output).shape))
      convolutions.emplace(node.output, &node);
    const auto found = node.inputs.empty() ? convolutions.end() : convolutions.find(node.inputs.front());
    if (found == convolutions.end()) continue;
    const auto [image, convolution] = *found;
    if (!is_pool(node, graph.value(image).shape) || !ops::variants_of(*convolution->computation()).empty())
      continue;
    const Preference preference = node.preference;
    node = merge_nodes(std::array<const Node*, 2>{convolution, &node});
    node.preference = preference;
    uses[image] = 0;
  }
  std::erase_if(
      nodes, [&](const Node& node) { return convolutions.contains(node.output) && uses[node.output] == 0; });
  return nodes;
}

}  // namespace lw::graph
