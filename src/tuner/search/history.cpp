#include "tuner/search/history.h"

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
