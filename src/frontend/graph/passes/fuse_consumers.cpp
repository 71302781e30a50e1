// Fuses each node with the cheap nodes that consume its result. Brackets mark a fused node.
//
//   Conv -> Add -> Relu -> Conv                    =>  [Conv, Add, Relu] -> Conv
//   ReduceMean -> Sub -> Pow -> ReduceMean -> Div      [ReduceMean, Sub, Pow, ReduceMean, Div]

#include "frontend/graph/passes/fuse_consumers.h"

#include <algorithm>
#include <set>

#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/structure.h"

namespace lw::graph {
namespace {

/// Keeps a task's expressions, and so the time to compile it, small.
constexpr size_t kLargestGroup = 24;

/// Positions of nodes, in ascending order.
using Group = std::vector<size_t>;

class Fuser {
 public:
  Fuser(const Graph& graph, const std::vector<Node>& nodes)
      : graph_(graph),
        nodes_(nodes),
        readers_(graph.values().size()),
        available_(graph.values().size(), true) {
    for (size_t position = 0; position < nodes.size(); ++position) {
      for (const ValueId input : nodes[position].inputs) readers_[input].push_back(position);
      available_[nodes[position].output] = false;
    }
    for (const ValueId input : graph.inputs()) make_available(input);
  }

  std::vector<Node> run() {
    for (size_t position = 0; position < nodes_.size(); ++position) {
      if (available_[nodes_[position].output]) continue;
      // No input has set it off, since all are constant.
      if (nodes_[position].recurrence() != nullptr || nodes_[position].update() != nullptr) {
        make_available(result_.emplace_back(nodes_[position]).output);
        continue;
      }
      std::vector<const Node*> members;
      for (const size_t member : trimmed(grown_from(position))) members.push_back(&nodes_[member]);
      result_.push_back(merge_nodes(members));
      for (const Node* member : members) make_available(member->output);
    }
    return std::move(result_);
  }

 private:
  /// Nodes that are fused with nothing, such as views, follow their sources at once.
  void make_available(ValueId value) {
    available_[value] = true;
    for (const size_t reader : readers_[value]) {
      const Node& node = nodes_[reader];
      if (node.computation() != nullptr || available_[node.output] ||
          !std::ranges::all_of(node.inputs, [&](ValueId input) -> bool { return available_[input]; }))
        continue;
      result_.push_back(node);
      make_available(node.output);
    }
  }

  /// A group runs where its anchor stood, so its other inputs must exist by then.
  [[nodiscard]] Group grown_from(size_t anchor) const {
    Group group{anchor};
    Structure structure = structure_of(std::get<Computation>(nodes_[anchor].definition));
    const std::vector<size_t>& first_readers = readers_[nodes_[anchor].output];
    std::set<size_t> candidates(first_readers.begin(), first_readers.end());
    while (!candidates.empty() && group.size() < kLargestGroup) {
      const size_t position = candidates.extract(candidates.begin()).value();
      const Node& node = nodes_[position];
      if (node.computation() == nullptr) continue;
      const Structure own = structure_of(*node.computation());
      const bool fits =
          own == Structure::Pointwise || (own == Structure::Rows && structure != Structure::Heavy);
      // Repeating a value would repeat its work, unless the group already goes row by row.
      if (!fits || !can_read(node, group, structure == Structure::Rows)) continue;
      if (own == Structure::Rows) structure = own;
      group.push_back(position);
      candidates.insert(readers_[node.output].begin(), readers_[node.output].end());
    }
    return group;
  }

  [[nodiscard]] bool can_read(const Node& node, const Group& group, bool may_broadcast) const {
    int64_t points = size_of_value(node.output);
    for (const ValueId input : node.inputs) points = std::max(points, size_of_value(input));
    return std::ranges::all_of(node.inputs, [&](ValueId input) {
      const bool inner =
          std::ranges::any_of(group, [&](size_t member) { return nodes_[member].output == input; });
      return inner ? may_broadcast || size_of_value(input) == points : available_[input];
    });
  }

  /// The longest prefix from which only the last value escapes.
  [[nodiscard]] Group trimmed(Group group) const {
    const auto escapes = [&](size_t member) {
      const ValueId value = nodes_[member].output;
      return std::ranges::count(graph_.outputs(), value) > 0 ||
             std::ranges::any_of(readers_[value],
                                 [&](size_t reader) { return !std::ranges::binary_search(group, reader); });
    };
    while (std::any_of(group.begin(), group.end() - 1, escapes)) group.pop_back();
    return group;
  }

  [[nodiscard]] int64_t size_of_value(ValueId value) const {
    return element_count(graph_.value(value).shape);
  }

  const Graph& graph_;
  const std::vector<Node>& nodes_;
  std::vector<std::vector<size_t>> readers_;
  std::vector<bool> available_;
  std::vector<Node> result_;
};

}  // namespace

std::vector<Node> fuse_consumers(const Graph& graph, const std::vector<Node>& nodes) {
  return Fuser(graph, nodes).run();
}

}  // namespace lw::graph
