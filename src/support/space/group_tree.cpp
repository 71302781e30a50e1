#include "support/space/group_tree.h"

#include <algorithm>
#include <unordered_set>

namespace lw::space {
namespace {

constexpr std::uint32_t kDeadEnd = UINT32_MAX;

struct ByBranches {
  const Layer* layer;

  size_t operator()(std::uint32_t node) const {
    constexpr size_t kOddMultiplier = 0x9E3779B97F4A7C15;
    size_t hash = 0;
    for (const auto& [positions, child] : layer->branches_of(node)) {
      for (const size_t part : {size_t(positions.first), size_t(positions.size), size_t{child}}) {
        hash = (hash + part) * kOddMultiplier;
      }
    }
    return hash;
  }
  bool operator()(std::uint32_t a, std::uint32_t b) const {
    return std::ranges::equal(layer->branches_of(a), layer->branches_of(b));
  }
};

/// `renamed` says what has become of each node below, and then of each node of this layer.
Layer condense(const Layer& grown, std::vector<std::uint32_t>& renamed) {
  Layer layer;
  std::unordered_set<std::uint32_t, ByBranches, ByBranches> distinct(0, {&layer}, {&layer});
  std::vector<std::uint32_t> own(grown.nodes());
  for (std::uint32_t node = 0; node < grown.nodes(); ++node) {
    for (const Branch& branch : grown.branches_of(node)) {
      if (renamed[branch.child] != kDeadEnd) layer.add({branch.positions, renamed[branch.child]});
    }
    const std::uint32_t added = layer.nodes();
    layer.finish_node();
    own[node] = layer.branches_of(added).empty() ? kDeadEnd : *distinct.insert(added).first;
    if (own[node] != added) layer.drop_last_node();
  }
  renamed = std::move(own);
  return layer;
}

}  // namespace

GroupTree::GroupTree(std::vector<Layer> grown) : levels_(grown.size()) {
  std::vector<std::uint32_t> renamed{0};
  for (size_t index = depth(); index-- > 0; grown.pop_back()) {
    Level& level = levels_[index];
    level.layer = condense(grown.back(), renamed);
    level.leaves.resize(level.layer.nodes());
    level.leaves_before.reserve(level.layer.branches().size());
    for (std::uint32_t node = 0; node < level.layer.nodes(); ++node) {
      for (const auto& [positions, child] : level.layer.branches_of(node)) {
        level.leaves_before.push_back(level.leaves[node]);
        level.leaves[node] += leaves_below(index + 1, child) * positions.size;
      }
    }
  }
}

const Natural& GroupTree::leaves_below(size_t level, std::uint32_t node) const {
  static const Natural one = 1;
  return level == depth() ? one : levels_[level].leaves[node];
}

const Branch* GroupTree::branch_with(size_t level, std::uint32_t node, std::int64_t position) const {
  const std::span<const Branch> branches = layer(level).branches_of(node);
  const auto branch = std::ranges::lower_bound(branches, position, {},
                                               [](const Branch& each) { return each.positions.last(); });
  return branch != branches.end() && branch->positions.index_of(position) ? &*branch : nullptr;
}

Natural GroupTree::follow_position(size_t level, std::uint32_t& node, std::int64_t position) const {
  const Branch* branch = branch_with(level, node, position);
  node = branch->child;
  const std::int64_t earlier = (position - branch->positions.first) / branch->positions.step;
  return levels_[level].leaves_before[branch - layer(level).branches().data()] +
         (leaves_below(level + 1, node) * earlier);
}

std::int64_t GroupTree::follow_leaf(size_t level, std::uint32_t& node, Natural& leaf) const {
  const std::span<const Branch> branches = layer(level).branches_of(node);
  const Natural* first = &levels_[level].leaves_before[branches.data() - layer(level).branches().data()];
  const Natural* before = std::upper_bound(first, first + branches.size(), leaf) - 1;
  const Branch& branch = branches[before - first];
  node = branch.child;
  leaf -= *before;
  const Natural earlier = leaf / leaves_below(level + 1, node);
  leaf %= leaves_below(level + 1, node);
  return branch.positions[earlier.get_si()];
}

bool GroupTree::contains(const Path& path) const {
  std::uint32_t node = 0;
  for (size_t level = 0; level < depth(); ++level) {
    const Branch* branch = branch_with(level, node, path[level]);
    if (branch == nullptr) return false;
    node = branch->child;
  }
  return true;
}

GroupTree::Path GroupTree::at(Natural leaf) const {
  Path path(depth());
  std::uint32_t node = 0;
  for (size_t level = 0; level < depth(); ++level) path[level] = follow_leaf(level, node, leaf);
  return path;
}

GroupTree::Path GroupTree::at_coordinates(std::span<const double> coordinates) const {
  Path path(depth());
  std::uint32_t node = 0;
  for (size_t level = 0; level < depth(); ++level) {
    Natural leaf = part_of(leaves_below(level, node), std::clamp(coordinates[level], 0.0, 1.0));
    if (leaf > 0) --leaf;
    path[level] = follow_leaf(level, node, leaf);
  }
  return path;
}

Natural GroupTree::index_of(const Path& path) const {
  Natural index;
  std::uint32_t node = 0;
  for (size_t level = 0; level < depth(); ++level) index += follow_position(level, node, path[level]);
  return index;
}

std::vector<double> GroupTree::coordinates_of(const Path& path) const {
  std::vector<double> coordinates(depth());
  std::uint32_t node = 0;
  for (size_t level = 0; level < depth(); ++level) {
    const Natural& all = leaves_below(level, node);
    const Natural before = follow_position(level, node, path[level]);
    coordinates[level] = mpq_class((2 * before) + leaves_below(level + 1, node), 2 * all).get_d();
  }
  return coordinates;
}

}  // namespace lw::space
