#pragma once

#include <vector>

#include "support/space/api.h"
#include "support/space/group_tree.h"

namespace lw::space {

/// One link of a chain of trees. A space is the product of its links.
struct Link {
  /// For each level of the tree, the index of its parameter in the space.
  std::vector<size_t> members;
  GroupTree tree;

  /// This link's part of a list that has an item for each parameter of the space.
  template <typename Items>
  [[nodiscard]] std::vector<typename Items::value_type> part_of(const Items& whole) const {
    std::vector<typename Items::value_type> part;
    part.reserve(members.size());
    for (const size_t member : members) part.push_back(whole[member]);
    return part;
  }

  template <typename Item>
  void place(const std::vector<Item>& part, std::vector<Item>& whole) const {
    for (size_t level = 0; level < members.size(); ++level) whole[members[level]] = part[level];
  }
};

/// Finds the groups, and builds those without predicates in parallel.
std::vector<Link> build_chain(const std::vector<Parameter>& parameters,
                              const std::vector<Constraint>& constraints);

}  // namespace lw::space
