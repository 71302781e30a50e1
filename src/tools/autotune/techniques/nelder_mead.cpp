#include <algorithm>

#include "tools/autotune/techniques/techniques.h"
#include "tools/autotune/techniques/walk.h"

namespace loopwright::autotune {
namespace {

constexpr std::size_t kPatientRoundsPerVertex = 4;

/// Of all vertices but the last.
Place centroid_of(const std::vector<Vertex>& simplex) {
  Place centroid(simplex.front().place.size());
  for (std::size_t i = 0; i + 1 < simplex.size(); ++i) {
    for (std::size_t axis = 0; axis < centroid.size(); ++axis) {
      centroid[axis] += simplex[i].place[axis] / static_cast<double>(simplex.size() - 1);
    }
  }
  return centroid;
}

/// Moves the worst vertex along the line through the others' centroid, and shrinks the simplex if that fails.
Probes roll_simplex(LocalSearchSpace& space, Point origin) {
  std::vector<Vertex> simplex = space.simplex_at(origin);
  for (Vertex& vertex : simplex) vertex.score = co_yield space.point_at(vertex.place);
  if (simplex.size() == 1) co_return;

  Stagnation stagnation(kPatientRoundsPerVertex * simplex.size());
  while (true) {
    std::ranges::stable_sort(simplex, {}, &Vertex::score);
    const Vertex& best = simplex.front();
    Vertex& worst = simplex.back();
    if (!stagnation.goes_on(best.score)) co_return;

    const Place centroid = centroid_of(simplex);
    Vertex reflected{along(centroid, worst.place, -1)};
    reflected.score = co_yield space.point_at(reflected.place);
    if (reflected.score < best.score) {
      Vertex expanded{along(centroid, worst.place, -2)};
      expanded.score = co_yield space.point_at(expanded.place);
      worst = expanded.score < reflected.score ? expanded : reflected;
      continue;
    }
    if (reflected.score < simplex[simplex.size() - 2].score) {
      worst = reflected;
      continue;
    }
    const Vertex& outer = reflected.score < worst.score ? reflected : worst;
    Vertex contracted{along(centroid, outer.place, 0.5)};
    contracted.score = co_yield space.point_at(contracted.place);
    if (contracted.score < outer.score) {
      worst = contracted;
      continue;
    }
    for (std::size_t i = 1; i < simplex.size(); ++i) {
      simplex[i].place = along(best.place, simplex[i].place, 0.5);
      simplex[i].score = co_yield space.point_at(simplex[i].place);
    }
  }
}

}  // namespace

std::unique_ptr<Technique> nelder_mead() { return restarting(roll_simplex); }

}  // namespace loopwright::autotune
