#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "support/space/layer.h"
#include "support/space/natural.h"

namespace lw::space {

/// The valid combinations of a group of parameters: a level for each parameter, and a leaf for each
/// combination. Equal subtrees are stored once, so all paths end in node 0 below the last layer.
class GroupTree {
 public:
  /// For each level, a position in that parameter's range.
  using Path = std::vector<std::int64_t>;

  GroupTree() = default;
  /// Drops the dead ends, and joins equal subtrees.
  explicit GroupTree(std::vector<Layer> grown);

  [[nodiscard]] size_t depth() const { return levels_.size(); }
  [[nodiscard]] const Layer& layer(size_t level) const { return levels_[level].layer; }
  [[nodiscard]] const Natural& size() const { return leaves_below(0, 0); }

  [[nodiscard]] bool contains(const Path& path) const;
  [[nodiscard]] Path at(Natural leaf) const;
  [[nodiscard]] Path at_coordinates(std::span<const double> coordinates) const;
  // These two take a path that the tree contains.
  [[nodiscard]] Natural index_of(const Path& path) const;
  [[nodiscard]] std::vector<double> coordinates_of(const Path& path) const;

 private:
  struct Level {
    Layer layer;
    /// For each node.
    std::vector<Natural> leaves;
    /// For each branch: the leaves below its node's earlier branches.
    std::vector<Natural> leaves_before;
  };

  [[nodiscard]] const Natural& leaves_below(size_t level, std::uint32_t node) const;
  /// The branch with a position; null if the node has none.
  [[nodiscard]] const Branch* branch_with(size_t level, std::uint32_t node, std::int64_t position) const;
  /// The node's leaves that lie below earlier positions. Moves `node` on to the child.
  [[nodiscard]] Natural follow_position(size_t level, std::uint32_t& node, std::int64_t position) const;
  /// The position that leads to one of the node's leaves. Moves `node` and `leaf` on to the child.
  [[nodiscard]] std::int64_t follow_leaf(size_t level, std::uint32_t& node, Natural& leaf) const;

  std::vector<Level> levels_;
};

}  // namespace lw::space
