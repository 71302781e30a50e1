#include "search/descent.h"

#include <algorithm>
#include <array>

namespace lw {
namespace {

enum class Move : std::uint8_t { FromBest, WithinSketch, Sample };

constexpr std::array kMoves{Move::FromBest, Move::FromBest, Move::FromBest, Move::WithinSketch,
                            Move::FromBest, Move::FromBest, Move::Sample};

/// Descent does not start from a point that is slower than this share of the best.
constexpr double kPromisingShare = 0.6;
constexpr int kSampleAttempts = 16;

}  // namespace

DescentPolicy::DescentPolicy(const TaskSpace& space, std::uint64_t seed)
    : space_(&space), random_(seed), swept_(space.sketches()) {}

std::optional<TaskSpace::Point> DescentPolicy::propose() {
  std::optional<Point> point = choose();
  if (point) visited_.insert(*point);
  return point;
}

void DescentPolicy::observe(const Point& point, double gain) {
  visited_.insert(point);
  if (gain > 0) frontier_.emplace(gain, point);
  best_gain_ = std::max(best_gain_, gain);
}

std::optional<TaskSpace::Point> DescentPolicy::choose() {
  for (size_t sketch = 0; sketch < space_->sketches(); ++sketch) {
    if (Point point = space_->suggested(sketch); !visited_.contains(point)) return point;
  }
  const Move move = kMoves.at(turn_++ % kMoves.size());
  std::optional<Point> point;
  if (move == Move::WithinSketch) point = descend(random_() % space_->sketches());
  if (move == Move::FromBest) point = descend(std::nullopt);
  return point ? point : sample();
}

std::optional<TaskSpace::Point> DescentPolicy::descend(std::optional<size_t> sketch) {
  for (auto entry = frontier_.begin();
       entry != frontier_.end() && entry->first >= kPromisingShare * best_gain_;) {
    const Point& from = entry->second;
    if (sketch && from.sketch != *sketch) {
      ++entry;
      continue;
    }
    std::vector<autotune::Point> neighbours = space_->holes_of(from.sketch).neighbours(from.holes);
    std::ranges::shuffle(neighbours, random_);
    for (autotune::Point& holes : neighbours) {
      if (Point point{from.sketch, std::move(holes)}; !visited_.contains(point)) return point;
    }
    entry = frontier_.erase(entry);
  }
  return std::nullopt;
}

std::optional<TaskSpace::Point> DescentPolicy::sample() {
  for (int attempt = 0; attempt < kSampleAttempts; ++attempt) {
    const size_t sketch = random_() % space_->sketches();
    if (Point point{sketch, space_->holes_of(sketch).sample(random_)}; !visited_.contains(point))
      return point;
  }
  // Little is left, and only a sweep can find it or show that there is nothing.
  for (size_t sketch = 0; sketch < space_->sketches(); ++sketch) {
    const autotune::Space& holes = space_->holes_of(sketch);
    while (swept_[sketch] < holes.size()) {
      if (Point point{sketch, holes.at(swept_[sketch]++)}; !visited_.contains(point)) return point;
    }
  }
  return std::nullopt;
}

}  // namespace lw
