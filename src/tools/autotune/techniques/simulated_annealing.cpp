#include <algorithm>
#include <cmath>

#include "tools/autotune/techniques/techniques.h"
#include "tools/autotune/techniques/walk.h"

namespace loopwright::autotune {
namespace {

constexpr double kHottest = 0.3;
constexpr double kColdest = 0.01;
constexpr std::size_t kStepsPerParameter = 25;

/// How much worse `to` is than `from`: the share of the scores seen that lie between them. Unlike a
/// difference or a ratio, that means the same for costs of any scale and sign.
double climb(const std::vector<Cost>& seen, const Cost& from, const Cost& to) {
  const auto between =
      std::ranges::count_if(seen, [&](const Cost& score) { return from < score && score <= to; });
  return static_cast<double>(between) / static_cast<double>(seen.size());
}

Probes anneal(LocalSearchSpace& space, Point current) {
  Cost current_score = co_yield current;
  std::vector<Cost> seen{current_score};
  const std::size_t steps = kStepsPerParameter * space.free_parameters().size();
  for (std::size_t step = 0; step < steps; ++step) {
    const double cooled = static_cast<double>(step) / static_cast<double>(steps);
    const double temperature = kHottest * std::pow(kColdest / kHottest, cooled);
    const Point candidate = space.mutate(current);
    const Cost score = co_yield candidate;
    seen.push_back(score);
    if (space.chance(std::exp(-climb(seen, current_score, score) / temperature))) {
      current = candidate;
      current_score = score;
    }
  }
}

}  // namespace

std::unique_ptr<Technique> simulated_annealing() { return restarting(anneal); }

}  // namespace loopwright::autotune
