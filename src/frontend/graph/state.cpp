// What a graph keeps from run to run, and what it must therefore compute although no output needs it.

#include <algorithm>
#include <ranges>
#include "frontend/graph/graph.h"
#include "support/base/error.h"

namespace lw::graph {

std::vector<Node> live_nodes(const Graph& graph, const std::vector<Node>& nodes) {
  std::vector<bool> needed(graph.values().size(), false);
  for (const ValueId output : graph.outputs()) needed[output] = true;
  std::vector<Node> live;
  for (const Node& node : std::views::reverse(nodes)) {
    if (!needed[node.output] && node.update() == nullptr) continue;
    for (const ValueId input : node.inputs) needed[input] = true;
    live.push_back(node);
  }
  std::ranges::reverse(live);
  return live;
}

void Graph::note_update(ValueId result, InPlaceUpdate update, std::vector<ValueId> inputs) {
  updates_.try_emplace(result, std::move(update), std::move(inputs));
}

void Graph::update_in_place(ValueId state, ValueId result) {
  const auto noted = updates_.find(result);
  const auto node = std::ranges::find(nodes_, result, &Node::output);
  if (noted == updates_.end() || node == nodes_.end() || noted->second.second.front() != state)
    fail("{:?} is not just {:?} with some new rows", value(result).name, value(state).name);
  std::tie(node->definition, node->inputs) = noted->second;

  if (std::ranges::count(inputs_, state) > 0) {
    const size_t along = node->update()->dimension;
    if (!decide(equal(value(state).tensor_type().size(along), value(result).tensor_type().size(along)),
                node->origins.front()))
      fail("{:?} has no room for {:?}", value(state).name, value(result).name);
  }
  if (node->update()->appends) return;
  const auto reads_old = [&](const Node& other) {
    return other.output != result && std::ranges::count(other.inputs, state) > 0;
  };
  if (std::ranges::count(outputs_, state) > 0 || std::ranges::any_of(live_nodes(*this, nodes_), reads_old))
    fail("{:?} would overwrite {:?}, which is still needed", value(result).name, value(state).name);
}

}  // namespace lw::graph
