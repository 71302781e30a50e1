#include "tuner/search/history.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lw::search {

void History::observe(const Point& point, double gain) {
  visit(point);
  if (gain > 0) by_gain_.emplace(gain, point);
}

std::vector<History::Point> History::leaders(size_t count) const {
  std::vector<Point> points;
  std::set<size_t> sketches;
  for (const auto& [gain, point] : by_gain_) {
    if (sketches.insert(point.sketch).second || points.size() < count) points.push_back(point);
  }
  return points;
}

std::vector<History::Point> History::leaders_of(size_t sketch, size_t count) const {
  std::vector<Point> points;
  for (const auto& [gain, point] : by_gain_) {
    if (point.sketch == sketch && points.size() < count) points.push_back(point);
  }
  return points;
}

size_t distance_between(const TaskSpace::Point& a, const TaskSpace::Point& b) {
  if (a.sketch != b.sketch) return a.holes.size();
  return std::transform_reduce(a.holes.begin(), a.holes.end(), b.holes.begin(), size_t{0}, std::plus(),
                               std::not_equal_to());
}

size_t History::distance_to_visited(const Point& point) const {
  size_t least = point.holes.size();
  for (const Point& other : visited_) least = std::min(least, distance_between(point, other));
  return least;
}

std::optional<size_t> History::underrated_sketch() const {
  constexpr double kClearGain = 1.03;
  // After so many trials, a sketch's promise counts half.
  constexpr double kPatience = 64;
  // The most that any sketch has made of its estimate, which the others should reach too.
  double yield = 0;
  for (const auto& [gain, point] : by_gain_)
    yield = std::max(yield, gain * space_->estimated_cycles(point.sketch));
  std::optional<size_t> underrated;
  double most = kClearGain - 1;
  for (size_t sketch = 0; yield > 0 && sketch < space_->sketches(); ++sketch) {
    if (space_->estimated_cycles(sketch) == 0) continue;
    const auto trials = static_cast<double>(std::ranges::count(visited_, sketch, &Point::sketch));
    const double promise = ((yield / space_->estimated_cycles(sketch) / by_gain_.begin()->first) - 1) *
                           std::exp2(-trials / kPatience);
    if (promise > most) std::tie(underrated, most) = std::pair(sketch, promise);
  }
  return underrated;
}

std::optional<History::Point> History::sample(std::mt19937_64& random) {
  constexpr int kAttempts = 16;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (Point point = space_->sample(random); is_new(point)) return point;
  }
  // Little is left, and only a sweep can find it or show that there is nothing.
  for (size_t sketch = 0; sketch < space_->sketches(); ++sketch) {
    const autotune::Space& holes = space_->holes_of(sketch);
    for (std::uint64_t& index = swept_[sketch]; index < holes.size(); ++index) {
      if (Point point{sketch, holes.at(index)}; is_new(point)) return point;
    }
  }
  return std::nullopt;
}

}  // namespace lw::search
