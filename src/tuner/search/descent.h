#pragma once

#include <set>
#include <vector>

#include "tuner/search/history.h"

namespace lw::search {

/// Coordinate descent, best first: when the fastest point has no new neighbour it goes on from the next,
/// and so crosses plateaus.
class Descent {
 public:
  /// `space` outlives the descent.
  explicit Descent(const TaskSpace& space) : space_(&space) {}

  /// All the new neighbours of the fastest points, of as many as it takes to find `wanted`.
  std::vector<TaskSpace::Point> next_steps(const History& history, size_t wanted);

 private:
  const TaskSpace* space_;
  /// Points that have no new neighbour.
  std::set<TaskSpace::Point> surrounded_;
};

}  // namespace lw::search
