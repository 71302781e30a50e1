#include "autotune/group_tree.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "base/error.h"

namespace lw::autotune {

class GroupTree::Builder {
 public:
  Builder(const std::vector<const Parameter*>& parameters, const std::vector<const Constraint*>& constraints)
      : parameters_(parameters),
        checks_(parameters.size()),
        values_(parameters.size()),
        levels_(parameters.size() + 1) {
    for (const Constraint* constraint : constraints) {
      Check check{.constraint = constraint};
      for (const std::string& name : constraint->parameters) {
        check.levels.push_back(std::ranges::find(parameters, name, &Parameter::name) - parameters.begin());
      }
      check.arguments.resize(check.levels.size());
      checks_[std::ranges::max(check.levels)].push_back(std::move(check));
    }
  }

  std::vector<std::vector<Node>> build() && {
    if (!add_subtree(0, 0))
      fail("the space is empty: no configuration meets the constraint '{}'", last_obstacle());
    return std::move(levels_);
  }

 private:
  struct Check {
    const Constraint* constraint;
    std::vector<size_t> levels;
    std::vector<std::int64_t> arguments;
    bool has_refused = false;
  };

  /// Adds a node at `depth`, if any valid combination passes through it.
  bool add_subtree(size_t depth, std::uint32_t position) {
    Node node{.position = position, .parent = depth == 0 ? 0 : next_index(depth - 1)};
    if (depth < parameters_.size()) {
      node.first_child = next_index(depth + 1);
      const std::vector<std::int64_t>& values = parameters_[depth]->values;
      for (std::uint32_t child = 0; child < values.size(); ++child) {
        values_[depth] = values[child];
        if (passes(checks_[depth]) && add_subtree(depth + 1, child)) ++node.children;
      }
      if (node.children == 0) return false;
    }
    levels_[depth].push_back(node);
    return true;
  }

  bool passes(std::vector<Check>& checks) {
    for (Check& check : checks) {
      std::ranges::transform(check.levels, check.arguments.begin(),
                             [&](size_t level) { return values_[level]; });
      if (!check.constraint->holds(check.arguments)) {
        check.has_refused = true;
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] std::uint32_t next_index(size_t depth) const {
    if (levels_[depth].size() == std::numeric_limits<std::uint32_t>::max()) {
      fail("the parameters tied to '{}' have more than 2^32 combinations", parameters_.front()->name);
    }
    return static_cast<std::uint32_t>(levels_[depth].size());
  }

  /// The constraint that refused the combinations that got furthest.
  [[nodiscard]] std::string last_obstacle() const {
    std::string text;
    for (const std::vector<Check>& checks : checks_) {
      for (const Check& check : checks) {
        if (check.has_refused) text = check.constraint->text;
      }
    }
    return text;
  }

  std::vector<const Parameter*> parameters_;
  /// For each level, the constraints whose last parameter it is.
  std::vector<std::vector<Check>> checks_;
  std::vector<std::int64_t> values_;
  std::vector<std::vector<Node>> levels_;
};

/// Branch and bound over the tree.
struct GroupTree::NearestSearch {
  const GroupTree* tree;
  const Path* wanted;
  size_t fixed;
  std::optional<std::uint32_t> best_leaf;
  std::int64_t best_distance = std::numeric_limits<std::int64_t>::max();

  void descend(size_t depth, std::uint32_t index, std::int64_t distance) {
    if (distance >= best_distance) return;
    if (depth == wanted->size()) {
      best_leaf = index;
      best_distance = distance;
      return;
    }
    const Node& node = tree->levels_[depth][index];
    for (std::uint32_t child = node.first_child; child < node.first_child + node.children; ++child) {
      const std::int64_t steps =
          std::abs(std::int64_t{tree->levels_[depth + 1][child].position} - (*wanted)[depth]);
      if (steps == 0 || depth != fixed) descend(depth + 1, child, distance + steps);
    }
  }
};

GroupTree::GroupTree(const std::vector<const Parameter*>& parameters,
                     const std::vector<const Constraint*>& constraints)
    : levels_(Builder(parameters, constraints).build()) {}

GroupTree::Path GroupTree::at(std::uint64_t leaf) const {
  Path path(levels_.size() - 1);
  std::uint64_t index = leaf;
  for (size_t depth = path.size(); depth > 0; --depth) {
    path[depth - 1] = levels_[depth][index].position;
    index = levels_[depth][index].parent;
  }
  return path;
}

bool GroupTree::contains(const Path& path) const {
  const Node* node = levels_.front().data();
  for (size_t depth = 0; depth < path.size(); ++depth) {
    const auto children = std::span(levels_[depth + 1]).subspan(node->first_child, node->children);
    const auto child = std::ranges::lower_bound(children, path[depth], {}, &Node::position);
    if (child == children.end() || child->position != path[depth]) return false;
    node = &*child;
  }
  return true;
}

std::optional<GroupTree::Path> GroupTree::nearest(const Path& wanted, size_t fixed) const {
  if (contains(wanted)) return wanted;
  NearestSearch search{.tree = this, .wanted = &wanted, .fixed = fixed};
  search.descend(0, 0, 0);
  if (!search.best_leaf) return std::nullopt;
  return at(*search.best_leaf);
}

}  // namespace lw::autotune
