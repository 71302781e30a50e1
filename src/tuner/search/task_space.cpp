#include "tuner/search/task_space.h"

#include <algorithm>

namespace lw::search {

TaskSpace::TaskSpace(std::vector<std::vector<rules::DerivedSketch>> sketches_by_variant) {
  for (size_t variant = 0; variant < sketches_by_variant.size(); ++variant) {
    for (rules::DerivedSketch& sketch : sketches_by_variant[variant]) {
      sketch.roles.resize(sketch.suggested.size());
      sketches_.push_back(std::move(sketch));
      variants_.push_back(variant);
    }
  }
}

size_t TaskSpace::first_sketch_of(size_t variant) const {
  return std::ranges::find(variants_, variant) - variants_.begin();
}

TaskSpace::Point TaskSpace::sample(std::mt19937_64& random) const {
  const size_t sketch = random() % sketches();
  return {sketch, holes_of(sketch).sample(random)};
}

measure::Candidate TaskSpace::candidate_at(const Point& point) const {
  return {variants_[point.sketch], to_text(sketches_[point.sketch].sketch.fill(point.holes))};
}

std::optional<TaskSpace::Point> TaskSpace::locate(const measure::Candidate& candidate,
                                                  const std::vector<int64_t>& values) const {
  for (size_t sketch = 0; sketch < sketches(); ++sketch) {
    const std::optional<autotune::Point> holes = sketches_[sketch].sketch.point_with(values);
    if (variants_[sketch] != candidate.variant || !holes) continue;
    if (Point point{sketch, *holes}; candidate_at(point) == candidate) return point;
  }
  return std::nullopt;
}

}  // namespace lw::search
