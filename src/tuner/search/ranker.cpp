#include "tuner/search/ranker.h"

#include <algorithm>
#include <functional>

namespace lw::search {

std::vector<RatedPoint> rank(Ranker& ranker, std::span<const TaskSpace::Point> points,
                             std::mt19937_64& random) {
  std::vector<RatedPoint> rated;
  if (ranker.is_informed()) {
    rated = ranker.rate(points);
  } else {
    for (const TaskSpace::Point& point : points)
      rated.push_back({point, std::generate_canonical<float, 24>(random)});
  }
  // Trees give many points the same score.
  std::ranges::shuffle(rated, random);
  std::ranges::stable_sort(rated, std::greater(), &RatedPoint::score);
  return rated;
}

}  // namespace lw::search
