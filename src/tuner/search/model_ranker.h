#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "tuner/search/learner.h"
#include "tuner/search/ranker.h"

namespace lw::search {

/// Joins one task to the run's cost model: it turns points into features, to be scored or learnt from.
class ModelRanker final : public Ranker {
 public:
  /// `space` and `learner` outlive it. Without a learner it stays uninformed.
  ModelRanker(const TaskSpace& space, std::vector<Computation> variants, Target target, bool cold_weights,
              Learner* learner);

  [[nodiscard]] bool is_informed() const override;
  std::vector<RatedPoint> rate(std::span<const TaskSpace::Point> points) override;

  /// Only notes a trial, since a candidate may be being timed.
  void observe(const TaskSpace::Point& point, double gain);
  /// Hands the noted trials to the learner.
  void teach();

 private:
  /// Brings these points' features into the cache.
  void extract(std::span<const TaskSpace::Point> points);

  const TaskSpace* space_;
  std::vector<Computation> variants_;
  Target target_;
  bool cold_weights_;
  Learner* learner_;
  size_t task_;

  /// Nothing for an illegal point.
  std::map<TaskSpace::Point, std::optional<cost::Features>> cache_;
  size_t cached_numbers_ = 0;
  /// With their gains, oldest first.
  std::vector<std::pair<double, TaskSpace::Point>> untaught_;
};

}  // namespace lw::search
