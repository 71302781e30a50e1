#pragma once

#include <span>
#include <vector>

#include "tuner/search/task_space.h"

namespace lw::search {

struct RatedPoint {
  TaskSpace::Point point;
  /// Higher is better.
  float score = 0;
};

/// Guesses which points of one task's space are fast.
class Ranker {
 public:
  Ranker() = default;
  Ranker(const Ranker&) = delete;
  Ranker& operator=(const Ranker&) = delete;
  virtual ~Ranker() = default;

  /// Whether its guesses are better than chance.
  [[nodiscard]] virtual bool is_informed() const = 0;
  /// The points with their scores, in any order. It may leave out illegal ones.
  virtual std::vector<RatedPoint> rate(std::span<const TaskSpace::Point> points) = 0;
};

/// Best first. An uninformed ranker is not asked, and the order is random.
std::vector<RatedPoint> rank(Ranker& ranker, std::span<const TaskSpace::Point> points,
                             std::mt19937_64& random);

}  // namespace lw::search
