// Takes the mean of a squeeze-and-excite block while its image is made. Brackets mark a fused node.
//
//   image = [Conv 1x1, depthwise Conv]  =>  image, mean = [Conv 1x1, depthwise Conv, ReduceMean]
//   mean = ReduceMean(image)

#include "frontend/graph/passes/fuse_depthwise_mean.h"

#include <algorithm>
#include <array>
#include <map>

#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/structure.h"

namespace lw::graph {
namespace {

/// Whether a node is a depthwise convolution with the 1×1 one that feeds it.
bool is_pointwise_depthwise(const Node& node) {
  return node.computation() != nullptr && node.preference == Preference::ChannelsLast &&
         std::ranges::count_if(node.computation()->stages, ops::is_contraction) == 2;
}

/// Has the first stage reduce each row of an image apart, and then the rows, so that it can follow a producer
/// that goes by bands. False unless that stage reduces all pixels of the node's one input.
bool reduce_by_rows(Node& node) {
  auto* computation = std::get_if<Computation>(&node.definition);
  if (computation == nullptr || node.inputs.size() != 1) return false;
  const Stage total = computation->stages.front();
  const Tensor image = computation->arguments().front();
  if (!total.reduction || total.reduction->axes.size() != 2 || total.axes.size() < 2) return false;
  const std::optional<Op> combine = total.reduction->combiner.builtin();
  const std::vector<Axis> point{total.axes[0], total.axes[1], total.reduction->axes[0],
                                total.reduction->axes[1]};
  if (!combine || image.shape != extents_of(point) || total.values.front() != image(vars_of(point)))
    return false;

  const std::vector<Axis> axes{point[0], point[2], point[1]};
  const Tensor rows = computation->add_reduction("rows", axes, *combine, {point[3]}, total.values.front());
  std::vector<Stage>& stages = computation->stages;
  stages.front().reduction = Reduction{{point[2]}, total.reduction->combiner};
  stages.front().values = {rows(vars_of(axes))};
  std::rotate(stages.begin(), stages.end() - 1, stages.end());
  return true;
}

}  // namespace

std::vector<Node> fuse_depthwise_mean(std::vector<Node> nodes) {
  std::vector<Node> result;
  std::map<ValueId, size_t> windows;
  for (Node& node : nodes) {
    const auto found = node.inputs.empty() ? windows.end() : windows.find(node.inputs.front());
    if (found == windows.end() || !reduce_by_rows(node)) {
      if (is_pointwise_depthwise(node)) windows.emplace(node.output, result.size());
      result.push_back(std::move(node));
      continue;
    }
    Node& window = result[found->second];
    const size_t image_stage = window.computation()->stages.size() - 1;
    window = merge_nodes(std::array<const Node*, 2>{&window, &node});
    window.side_output = found->first;
    auto& computation = std::get<Computation>(window.definition);
    computation.tensor(computation.stages[image_stage].name()).role = Role::Output;
    windows.erase(found);
  }
  return result;
}

}  // namespace lw::graph
