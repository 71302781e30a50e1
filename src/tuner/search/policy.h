#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <random>

#include "tuner/search/descent.h"
#include "tuner/search/evolution.h"

namespace lw::search {

/// Decides which points of one task's space to measure: the suggested ones, and then a mix of evolution,
/// descent and random samples.
class Policy {
 public:
  using Point = TaskSpace::Point;

  enum class Phase : std::uint8_t {
    Searching,
    /// The budget is nearly spent: there is time to refine the best point, but not to find another.
    Finishing,
  };

  /// `space` and `ranker` outlive the policy.
  Policy(const TaskSpace& space, Ranker& ranker, const SearchMethod& method, std::uint64_t seed);

  /// Does the work of choosing the next `trials` proposals, and some in reserve.
  void plan(size_t trials, Phase phase);
  /// A point that has been neither proposed nor observed; nothing once there is none left.
  std::optional<Point> propose();
  /// A point's speed-up over the default schedule, from this run or an earlier one; 0 if it failed.
  void observe(const Point& point, double gain);

 private:
  /// Appends new points that are not planned yet, until the plan has `size`.
  void fill(size_t size, const std::vector<RatedPoint>& ranked);
  /// The same, but for points that differ from all others in a good share of their holes.
  void fill_spread_out(size_t size, const std::vector<RatedPoint>& ranked);

  const TaskSpace* space_;
  Ranker* ranker_;
  SearchMethod method_;
  std::mt19937_64 random_;
  History history_;
  Evolution evolution_;
  /// Within a sketch that the cycle model rates higher than its trials have borne out.
  Evolution focused_;
  Descent descent_;

  std::deque<Point> plan_;
  size_t trials_since_gain_ = 0;
  /// The sketch whose best point is measured next, whatever its score.
  size_t turn_ = 0;
};

}  // namespace lw::search
