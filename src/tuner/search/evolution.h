#pragma once

#include <vector>

#include "tuner/search/history.h"
#include "tuner/search/method.h"
#include "tuner/search/ranker.h"

namespace lw::search {

/// A population of unmeasured points, which lives on from round to round.
class Evolution {
 public:
  /// `space` and `ranker` outlive it.
  Evolution(const TaskSpace& space, Ranker& ranker, const SearchMethod& method)
      : space_(&space), ranker_(&ranker), method_(method) {}

  /// Adds samples, breeds a few generations with the best measured points, and returns the population,
  /// best first. Every sketch that has been sampled or bred keeps a place in it.
  /// With `only`, no other sketch has one.
  const std::vector<RatedPoint>& evolve(const History& history, std::mt19937_64& random,
                                        std::optional<size_t> only = std::nullopt);

 private:
  using Point = TaskSpace::Point;

  [[nodiscard]] Point breed(const std::vector<Point>& leaders, std::mt19937_64& random) const;
  /// Ranks the newcomers with the population, and keeps the fittest.
  void admit(const std::set<Point>& newcomers, std::mt19937_64& random);

  const TaskSpace* space_;
  Ranker* ranker_;
  SearchMethod method_;
  std::vector<RatedPoint> population_;
};

}  // namespace lw::search
