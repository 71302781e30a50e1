#pragma once

#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Who reads each value that a graph has now. It points into `nodes`.
class Readers {
 public:
  Readers(const Graph& graph, const std::vector<Node>& nodes)
      : readers_(graph.values().size()), is_output_(graph.values().size(), false) {
    for (const ValueId output : graph.outputs()) is_output_[output] = true;
    for (const Node& node : nodes) {
      for (const ValueId input : node.inputs) {
        if (readers_[input].empty() || readers_[input].back() != &node) readers_[input].push_back(&node);
      }
    }
  }

  /// In the order of the nodes, each once.
  [[nodiscard]] const std::vector<const Node*>& of(ValueId value) const { return readers_[value]; }
  [[nodiscard]] bool is_output(ValueId value) const { return is_output_[value]; }

 private:
  std::vector<std::vector<const Node*>> readers_;
  std::vector<bool> is_output_;
};

}  // namespace lw::graph
