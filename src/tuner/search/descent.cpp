#include "tuner/search/descent.h"

namespace lw::search {

std::vector<TaskSpace::Point> Descent::next_steps(const History& history, size_t wanted) {
  // Descent does not start from a point that is slower than this share of the best.
  constexpr double kPromisingShare = 0.6;
  std::set<TaskSpace::Point> steps;
  for (const auto& [gain, from] : history.by_gain()) {
    if (steps.size() >= wanted || gain < kPromisingShare * history.by_gain().begin()->first) break;
    if (surrounded_.contains(from)) continue;
    bool is_surrounded = true;
    for (autotune::Point& holes : space_->holes_of(from.sketch).neighbours(from.holes)) {
      if (TaskSpace::Point point{from.sketch, std::move(holes)}; history.is_new(point)) {
        steps.insert(std::move(point));
        is_surrounded = false;
      }
    }
    if (is_surrounded) surrounded_.insert(from);
  }
  return {steps.begin(), steps.end()};
}

}  // namespace lw::search
