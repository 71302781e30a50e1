#include "compiler/rules/fusion/search_groups.h"

#include <algorithm>
#include <cmath>

#include "compiler/rules/access.h"
#include "compiler/rules/fusion/group_model.h"

namespace lw::rules {
namespace {

constexpr size_t kBeamWidth = 4;
// These two bound the time that the search spends on each stage of a long pipeline.
constexpr size_t kMaxGroupSize = 32;
constexpr size_t kLargeGroupSize = 6;

using Nodes = std::vector<size_t>;

/// Finds the best tile for a group by coordinate descent, from a few starts.
class TileSearch {
 public:
  TileSearch(const Pipeline& pipeline, const Nodes& nodes)
      : pipeline_(pipeline), nodes_(nodes), root_(pipeline.nodes[nodes.front()]) {
    for (const size_t axis : root_.tiled_axes)
      sizes_.push_back(tile_sizes_for(root_, axis, *pipeline.target));
  }

  /// `before` is the best tile without the group's newest member.
  Group run(const Shape* before) && {
    const Shape whole = extents_of(root_.axes);
    rate(whole);
    if (before != nullptr) descend(*before);
    if (before != nullptr && nodes_.size() > kLargeGroupSize && std::isfinite(best_.cycles)) return best_;
    std::vector<size_t> spatial = root_.tiled_axes;
    std::erase_if(spatial, [&](size_t axis) { return axis >= root_.view.stage.axes.size(); });
    if (spatial.empty()) return best_;

    Shape rows = whole;
    for (const size_t axis : std::span(spatial).first(spatial.size() - 1)) rows[axis] = 1;
    descend(rows);
    Shape columns = whole;
    columns[spatial.back()] = std::min(whole[spatial.back()], 2 * root_.lanes);
    descend(columns);
    return best_;
  }

 private:
  double rate(const Shape& tile) {
    const auto [entry, is_new] = rated_.emplace(tile, 0);
    if (!is_new) return entry->second;
    Group group = rate_group(pipeline_, nodes_, tile);
    entry->second = group.cycles;
    if (group.cycles < best_.cycles) best_ = std::move(group);
    return entry->second;
  }

  void descend(Shape tile) {
    for (Shape start; start != tile;) {
      start = tile;
      for (size_t i = 0; i < sizes_.size(); ++i) {
        Shape next = tile;
        for (const int64_t size : sizes_[i]) {
          next[root_.tiled_axes[i]] = size;
          if (rate(next) < rate(tile)) tile = next;
        }
      }
    }
  }

  const Pipeline& pipeline_;
  const Nodes& nodes_;
  const Pipeline::Node& root_;
  std::vector<std::vector<int64_t>> sizes_;
  std::map<Shape, double> rated_;
  Group best_{.cycles = HUGE_VAL};
};

/// An output is stored whole, so it can only share the tile loops of a root that has the same axes.
bool can_share_loops(const Pipeline::Node& output, const Pipeline::Node& root) {
  const auto reads_it = [&](const Pipeline::Access& read) { return read.data == output.written.data; };
  if (output.readers.size() != 1 || std::ranges::count_if(root.reads, reads_it) != 1 ||
      !root.reindexing.empty())
    return false;
  std::vector<Axis> unmatched = real_axes(root.axes);
  const Expr& element = std::ranges::find_if(root.reads, reads_it)->element;
  for (size_t d = 0; d < element.args().size(); ++d) {
    if (output.axes[d].extent == 1) continue;
    const auto axis = std::ranges::find(unmatched, element.arg(d), &Axis::var);
    if (axis == unmatched.end() || axis->extent != output.axes[d].extent) return false;
    unmatched.erase(axis);
  }
  return unmatched.empty() && !root.view.stage.has_bounds() &&
         std::ranges::all_of(root.tiled_axes,
                             [&](size_t axis) { return axis < root.view.stage.axes.size(); });
}

class BeamSearch {
 public:
  explicit BeamSearch(const Pipeline& pipeline) : pipeline_(pipeline) {}

  std::vector<Grouping> run() && {
    std::vector<State> beam{State{}};
    for (size_t node = 0; node < pipeline_.nodes.size(); ++node) {
      if (pipeline_.nodes[node].host) continue;
      std::vector<State> next;
      for (const State& state : beam) {
        if (const std::optional<size_t> group = group_to_join(state, node))
          next.push_back(joined(state, *group, node));
        next.push_back(joined(state, state.groups.size(), node));
      }
      std::erase_if(next, [](const State& state) { return !std::isfinite(state.cycles); });
      std::ranges::stable_sort(next, {}, &State::cycles);
      next.resize(std::min(next.size(), kBeamWidth));
      beam = std::move(next);
    }
    std::vector<Grouping> groupings;
    for (const State& state : beam) {
      Grouping& grouping = groupings.emplace_back(Grouping{.cycles = state.cycles});
      for (const Rated* group : state.groups) grouping.groups.push_back(group->second);
    }
    return groupings;
  }

 private:
  using Rated = std::pair<const Nodes, Group>;

  struct State {
    std::vector<const Rated*> groups;
    double cycles = 0;
  };

  [[nodiscard]] std::optional<size_t> group_to_join(const State& state, size_t position) const {
    const Pipeline::Node& node = pipeline_.nodes[position];
    const auto has_readers = [&](const Rated* group) {
      return std::ranges::includes(group->first, node.readers);
    };
    const auto group = std::ranges::find_if(state.groups, has_readers);
    if (!node.may_join || group == state.groups.end() || (*group)->first.size() >= kMaxGroupSize)
      return std::nullopt;
    const Pipeline::Node& root = pipeline_.nodes[(*group)->first.front()];
    const auto is_output = [&](size_t each) {
      return pipeline_.data[pipeline_.nodes[each].written.data].is_output;
    };
    const bool has_merged = std::any_of((*group)->first.begin() + 1, (*group)->first.end(), is_output);
    if (root.tiled_axes.empty() || (is_output(position) && (has_merged || !can_share_loops(node, root))))
      return std::nullopt;
    return group - state.groups.begin();
  }

  /// With a node, and those that are computed in its steps, added to a group. That may be a new one.
  State joined(State state, size_t group, size_t node) {
    const Rated* before = group < state.groups.size() ? state.groups[group] : nullptr;
    Nodes nodes = before != nullptr ? before->first : Nodes();
    for (size_t other = node; other < pipeline_.nodes.size(); ++other) {
      if (pipeline_.nodes[other].host.value_or(other) == node) nodes.push_back(other);
    }
    std::ranges::sort(nodes);
    const auto [entry, is_new] = rated_.try_emplace(nodes);
    if (is_new)
      entry->second = TileSearch(pipeline_, nodes).run(before != nullptr ? &before->second.tile : nullptr);
    state.cycles += entry->second.cycles - (before != nullptr ? before->second.cycles : 0);
    state.groups.resize(std::max(state.groups.size(), group + 1));
    state.groups[group] = &*entry;
    return state;
  }

  const Pipeline& pipeline_;
  std::map<Nodes, Group> rated_;
};

}  // namespace

std::vector<Grouping> search_groupings(const Pipeline& pipeline) { return BeamSearch(pipeline).run(); }

std::vector<int64_t> tile_sizes_for(const Pipeline::Node& node, size_t axis, const Target& target) {
  constexpr int64_t kLargestSmallTile = 256;
  constexpr int64_t kMostPartsPerThread = 4;
  const int64_t extent = node.axes[axis].extent;
  const int64_t unit = node.axes[axis].name == node.view.order.back().name ? node.lanes : 1;
  const int64_t units = ceil_div(extent, unit);
  // Small sizes suit the caches and the register tiles, and even parts suit the threads.
  std::vector<int64_t> sizes = ladder(std::min(units, kLargestSmallTile));
  sizes.push_back(units);
  for (int64_t parts = 1; parts <= kMostPartsPerThread; ++parts)
    sizes.push_back(ceil_div(units, parts * target.threads));
  for (int64_t& size : sizes) size = std::min(size * unit, extent);
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

}  // namespace lw::rules
