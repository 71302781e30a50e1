#include <algorithm>

#include "tools/autotune/techniques/techniques.h"
#include "tools/autotune/techniques/walk.h"

namespace loopwright::autotune {
namespace {

constexpr std::size_t kPatientRounds = 5;

/// The simplex, stretched about its first vertex. The others' scores are stale.
std::vector<Vertex> scaled(std::vector<Vertex> simplex, double factor) {
  for (Vertex& vertex : simplex) vertex.place = along(simplex.front().place, vertex.place, factor);
  return simplex;
}

const Cost& best_score(const std::vector<Vertex>& simplex) {
  return std::ranges::min_element(simplex, {}, &Vertex::score)->score;
}

/// Reflects the whole simplex about its best vertex, expands it if that paid, and otherwise contracts it.
Probes search_directions(LocalSearchSpace& space, Point origin) {
  std::vector<Vertex> simplex = space.simplex_at(origin);
  for (Vertex& vertex : simplex) vertex.score = co_yield space.point_at(vertex.place);

  Stagnation stagnation(kPatientRounds);
  while (stagnation.goes_on(best_score(simplex))) {
    std::ranges::iter_swap(simplex.begin(), std::ranges::min_element(simplex, {}, &Vertex::score));
    std::vector<Vertex> reflected = scaled(simplex, -1);
    for (std::size_t i = 1; i < simplex.size(); ++i) {
      reflected[i].score = co_yield space.point_at(reflected[i].place);
    }
    const bool gained = best_score(reflected) < simplex.front().score;
    simplex = scaled(simplex, gained ? -2 : 0.5);
    for (std::size_t i = 1; i < simplex.size(); ++i) {
      simplex[i].score = co_yield space.point_at(simplex[i].place);
    }
    if (gained && best_score(reflected) <= best_score(simplex)) simplex = reflected;
  }
}

}  // namespace

std::unique_ptr<Technique> torczon() { return restarting(search_directions); }

}  // namespace loopwright::autotune
