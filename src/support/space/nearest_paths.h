#pragma once

#include <optional>
#include <vector>

#include "support/space/group_tree.h"

namespace lw::space {

/// The paths of a tree that stray least from a wanted one, counted in positions.
class NearestPaths {
 public:
  enum class Side : std::uint8_t { Below, Above, Either };

  /// `tree` outlives this.
  NearestPaths(const GroupTree& tree, GroupTree::Path wanted);

  [[nodiscard]] GroupTree::Path nearest() const;
  /// The nearest of the paths that come closest at one level, on a side of the wanted position.
  [[nodiscard]] std::optional<GroupTree::Path> nearest_at(size_t level, Side side) const;

 private:
  /// The shortest way from a node to the root, or to a leaf, and its first step.
  struct Way {
    double distance;
    std::int64_t position = 0;
    std::uint32_t next = 0;
  };

  void walk_down(size_t level, std::uint32_t node, GroupTree::Path& path) const;

  const GroupTree* tree_;
  GroupTree::Path wanted_;
  /// By level and node.
  std::vector<std::vector<Way>> up_;
  std::vector<std::vector<Way>> down_;
};

}  // namespace lw::space
