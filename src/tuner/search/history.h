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

  /// The same, within one sketch.
  [[nodiscard]] std::vector<Point> leaders_of(size_t sketch, size_t count) const;
  /// The fewest holes in which a point differs from any of its sketch that has been visited.
  [[nodiscard]] size_t distance_to_visited(const Point& point) const;
  /// A sketch that should hold a clearly faster point than any found, if the cycle model compares the
  /// sketches rightly. Its estimate counts for less with each of its trials.
  [[nodiscard]] std::optional<size_t> underrated_sketch() const;

  /// A new point, uniform within a random sketch; nothing once there is none left.
  std::optional<Point> sample(std::mt19937_64& random);

 private:
  const TaskSpace* space_;
  std::set<Point> visited_;
  std::multimap<double, Point, std::greater<>> by_gain_;
  /// For each sketch, every index below this has been visited.
  std::vector<std::uint64_t> swept_;
};

/// The number of holes in which two points differ; all of them, if their sketches do.
size_t distance_between(const TaskSpace::Point& a, const TaskSpace::Point& b);

}  // namespace lw::search
