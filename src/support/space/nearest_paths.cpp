#include "support/space/nearest_paths.h"

#include <algorithm>
#include <cmath>

#include "support/base/arithmetic.h"

namespace lw::space {
namespace {

double distance(std::int64_t a, std::int64_t b) { return static_cast<double>(std::abs(a - b)); }

std::int64_t closest(const Progression& positions, std::int64_t wanted) {
  if (positions.size == 1) return positions.first;
  const std::int64_t index =
      lw::floor_div(wanted - positions.first + ((positions.step - 1) / 2), positions.step);
  return positions[std::clamp<std::int64_t>(index, 0, positions.size - 1)];
}

std::optional<std::int64_t> closest(const Progression& positions, std::int64_t wanted,
                                    NearestPaths::Side side) {
  const std::int64_t offset = wanted - positions.first;
  if (side == NearestPaths::Side::Either) return closest(positions, wanted);
  if (side == NearestPaths::Side::Above) {
    if (wanted >= positions.last()) return std::nullopt;
    return positions[offset < 0 ? 0 : (offset / positions.step) + 1];
  }
  if (offset <= 0) return std::nullopt;
  return positions[std::min((offset - 1) / positions.step, positions.size - 1)];
}

}  // namespace

NearestPaths::NearestPaths(const GroupTree& tree, GroupTree::Path wanted)
    : tree_(&tree), wanted_(std::move(wanted)) {
  up_.reserve(tree.depth() + 1);
  for (size_t level = 0; level < tree.depth(); ++level)
    up_.emplace_back(tree.layer(level).nodes(), Way{HUGE_VAL});
  up_.emplace_back(1, Way{HUGE_VAL});
  down_ = up_;
  up_.front()[0].distance = down_.back()[0].distance = 0;

  const auto for_each_step = [&](size_t level, const auto& action) {
    for (std::uint32_t node = 0; node < tree.layer(level).nodes(); ++node) {
      for (const auto& [positions, child] : tree.layer(level).branches_of(node)) {
        action(node, closest(positions, wanted_[level]), child);
      }
    }
  };
  const auto shorten = [&](Way& way, size_t level, std::int64_t position, std::uint32_t next,
                           const Way& rest) {
    const double length = rest.distance + distance(position, wanted_[level]);
    if (length < way.distance) way = {length, position, next};
  };
  for (size_t level = 0; level < tree.depth(); ++level) {
    for_each_step(level, [&](std::uint32_t node, std::int64_t position, std::uint32_t child) {
      shorten(up_[level + 1][child], level, position, node, up_[level][node]);
    });
  }
  for (size_t level = tree.depth(); level-- > 0;) {
    for_each_step(level, [&](std::uint32_t node, std::int64_t position, std::uint32_t child) {
      shorten(down_[level][node], level, position, child, down_[level + 1][child]);
    });
  }
}

void NearestPaths::walk_down(size_t level, std::uint32_t node, GroupTree::Path& path) const {
  for (; level < path.size(); node = down_[level++][node].next) path[level] = down_[level][node].position;
}

GroupTree::Path NearestPaths::nearest() const {
  GroupTree::Path path(wanted_.size());
  walk_down(0, 0, path);
  return path;
}

std::optional<GroupTree::Path> NearestPaths::nearest_at(size_t level, Side side) const {
  GroupTree::Path path(wanted_.size());
  std::pair least(HUGE_VAL, HUGE_VAL);
  std::uint32_t upper = 0;
  std::uint32_t lower = 0;
  for (std::uint32_t node = 0; node < tree_->layer(level).nodes(); ++node) {
    for (const auto& [positions, child] : tree_->layer(level).branches_of(node)) {
      const std::optional<std::int64_t> position = closest(positions, wanted_[level], side);
      if (!position) continue;
      const std::pair strayed(distance(*position, wanted_[level]),
                              up_[level][node].distance + down_[level + 1][child].distance);
      if (strayed >= least) continue;
      least = strayed;
      path[level] = *position;
      upper = node;
      lower = child;
    }
  }
  if (least.first == HUGE_VAL) return std::nullopt;
  walk_down(level + 1, lower, path);
  for (; level > 0; upper = up_[level--][upper].next) path[level - 1] = up_[level][upper].position;
  return path;
}

}  // namespace lw::space
