#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "search/policy.h"

namespace lw {

/// Tries each sketch's suggested point, then mixes local descent with uniform samples. Descent is best
/// first: when the fastest point has no new neighbour it goes on from the next, and so crosses plateaus.
class DescentPolicy final : public Policy {
 public:
  /// `space` outlives the policy.
  DescentPolicy(const TaskSpace& space, std::uint64_t seed);

  std::optional<TaskSpace::Point> propose() override;
  void observe(const TaskSpace::Point& point, double gain) override;

 private:
  using Point = TaskSpace::Point;

  std::optional<Point> choose();
  /// A new neighbour of the fastest point that has one: in any sketch, or in the one given.
  std::optional<Point> descend(std::optional<size_t> sketch);
  std::optional<Point> sample();

  const TaskSpace* space_;
  std::mt19937_64 random_;
  std::set<Point> visited_;
  /// By gain, the measured points that may still have a new neighbour.
  std::multimap<double, Point, std::greater<>> frontier_;
  double best_gain_ = 0;
  /// For each sketch, every index below this has been visited.
  std::vector<std::uint64_t> swept_;
  size_t turn_ = 0;
};

}  // namespace lw
