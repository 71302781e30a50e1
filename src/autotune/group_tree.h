#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "autotune/space.h"

namespace lw::autotune {

/// The valid combinations of a group of parameters that constraints tie together. The tree has a level for
/// each parameter and a leaf for each combination; a prefix that breaks a constraint is never extended.
class GroupTree {
 public:
  /// For each level, a position in that parameter's list of values.
  using Path = std::vector<std::uint32_t>;

  /// `constraints` name only `parameters`. Refuses a group with no valid combination.
  GroupTree(const std::vector<const Parameter*>& parameters,
            const std::vector<const Constraint*>& constraints);

  [[nodiscard]] std::uint64_t size() const { return levels_.back().size(); }
  [[nodiscard]] Path at(std::uint64_t leaf) const;
  [[nodiscard]] bool contains(const Path& path) const;
  /// Of the paths that agree with `wanted` at the level `fixed`, the one that is fewest steps from it.
  [[nodiscard]] std::optional<Path> nearest(const Path& wanted, size_t fixed) const;

 private:
  struct Node {
    std::uint32_t position = 0;
    std::uint32_t parent = 0;
    std::uint32_t first_child = 0;
    std::uint32_t children = 0;
  };
  class Builder;
  struct NearestSearch;

  /// The root's level, then one for each parameter. Siblings are adjacent, in order of position.
  std::vector<std::vector<Node>> levels_;
};

}  // namespace lw::autotune
