#pragma once

#include <optional>
#include <unordered_set>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// A node whose result is a linear function of its one varying input, and has the same rank.
class LinearMap {
 public:
  static std::optional<LinearMap> of(Node node);

  [[nodiscard]] const Node& node() const { return node_; }
  [[nodiscard]] ValueId source() const { return node_.inputs[source_position_]; }
  /// Whether it does the same at each index of a dimension, and mixes none of them: a pool carries channels.
  [[nodiscard]] bool carries(size_t dimension) const;
  /// The same function from `source` to `result`. The dimensions that it carries get the extents in `shape`.
  [[nodiscard]] Node resized(const Shape& shape, ValueId source, ValueId result) const;
  /// The most by which its sums can magnify the source. Nothing if it has several sums, or huge weights.
  [[nodiscard]] std::optional<double> gain(const Graph& graph) const;
  /// The function times `factor`, which goes into the terms of its sum before they are added.
  [[nodiscard]] LinearMap scaled(double factor) const;

 private:
  explicit LinearMap(Node node);

  [[nodiscard]] bool varies(const Expr& expr) const;
  [[nodiscard]] bool is_linear(const Expr& expr) const;

  Node node_;
  std::unordered_set<Symbol> varying_;
  size_t source_position_;
};

}  // namespace lw::graph
