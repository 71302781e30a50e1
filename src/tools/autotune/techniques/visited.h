#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <unordered_map>
#include <vector>

#include "loopwright/autotune/history.h"

namespace loopwright::autotune {

struct PointHash {
  std::size_t operator()(const Point& point) const;
};

/// The points that are not to be measured again: those of a history, and any that are set aside.
class Visited {
 public:
  explicit Visited(const History& history) : history_(&history) { catch_up(); }

  /// Takes in the evaluations that the history has gained.
  void catch_up();
  void set_aside(const Point& point) { evaluations_.try_emplace(point); }

  [[nodiscard]] bool contains(const Point& point) const { return evaluations_.contains(point); }
  /// Null unless the point was measured.
  [[nodiscard]] const Outcome* outcome_of(const Point& point) const;
  [[nodiscard]] bool covers_space() const;
  /// Any other point, uniformly, in amortised constant time. One must be left.
  Point draw_other(std::mt19937_64& random);

 private:
  const History* history_;
  std::size_t taken_in_ = 0;
  std::unordered_map<Point, std::optional<std::size_t>, PointHash> evaluations_;
  /// The space's indices that may be unvisited. Listed only once half of the space is visited.
  std::vector<std::uint64_t> remaining_;
};

}  // namespace loopwright::autotune
