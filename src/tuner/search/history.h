#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "tuner/search/task_space.h"

namespace lw::search {

/// Where in one task's space the search has been, and what it found there.
class History {
 public:
  using Point = TaskSpace::Point;

  /// `space` outlives the history.
  explicit History(const TaskSpace& space) : space_(&space), swept_(space.sketches()) {}

  /// Returns whether the point was new.
  bool visit(const Point& point) { return visited_.insert(point).second; }
  [[nodiscard]] bool is_new(const Point& point) const { return !visited_.contains(point); }
  /// `gain` is 0 for a point that failed.
  void observe(const Point& point, double gain);

  /// The points that ran, fastest first.
  [[nodiscard]] const std::multimap<double, Point, std::greater<>>& by_gain() const { return by_gain_; }
  /// The fastest points of all, and then the fastest of every other sketch.
  [[nodiscard]] std::vector<Point> leaders(size_t count) const;

  /// A new point, uniform within a random sketch; nothing once there is none left.
  std::optional<Point> sample(std::mt19937_64& random);

 private:
  const TaskSpace* space_;
  std::set<Point> visited_;
  std::multimap<double, Point, std::greater<>> by_gain_;
  /// For each sketch, every index below this has been visited.
  std::vector<std::uint64_t> swept_;
};

}  // namespace lw::search
