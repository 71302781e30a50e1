// Has each reader of a widened value read the narrow one. Brackets mark a fused node.
//
//   DequantizeLinear -> Conv, Add  =>  [DequantizeLinear, Conv], [DequantizeLinear, Add]

#include "frontend/graph/passes/inline_widenings.h"

#include <algorithm>

#include "frontend/graph/merge_nodes.h"

namespace lw::graph {
namespace {

/// Each comes after those that it reads.
void collect_widenings(const Graph& graph, const Node& reader, std::vector<const Node*>& found) {
  for (const ValueId input : reader.inputs) {
    const std::optional<size_t> position = graph.value(input).widening;
    if (!position || std::ranges::count(found, &graph.nodes()[*position]) > 0) continue;
    collect_widenings(graph, graph.nodes()[*position], found);
    found.push_back(&graph.nodes()[*position]);
  }
}

}  // namespace

std::vector<Node> inline_widenings(const Graph& graph, std::vector<Node> nodes) {
  for (Node& node : nodes) {
    std::vector<const Node*> members;
    if (node.computation() != nullptr) collect_widenings(graph, node, members);
    if (members.empty()) continue;
    members.push_back(&node);
    Node merged = merge_nodes(members);
    node.definition = std::move(merged.definition);
    node.inputs = std::move(merged.inputs);
  }
  return nodes;
}

}  // namespace lw::graph
