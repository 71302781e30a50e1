#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/autotune/techniques/techniques.h"
#include "tools/autotune/techniques/walk.h"

namespace loopwright::autotune {
namespace {

constexpr double kWeight = 0.7;
constexpr double kCrossover = 0.2;
constexpr std::size_t kPatientGenerations = 10;

/// Mirrors at the cube's faces. Clamping would pile the population up on them.
double reflect_inside(double coordinate) { return 1 - std::abs(1 - std::abs(coordinate)); }

/// The scheme rand/1/bin.
Place trial_for(std::size_t target, const std::vector<Vertex>& population, LocalSearchSpace& space) {
  std::vector<std::size_t> others(population.size());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, target);
  std::ranges::shuffle(others, space.random());
  const auto donor = [&](std::size_t i, std::size_t axis) { return population[others[i]].place[axis]; };

  Place trial = population[target].place;
  const std::size_t always_crossed = space.below(trial.size());
  for (std::size_t axis = 0; axis < trial.size(); ++axis) {
    if (axis == always_crossed || space.chance(kCrossover)) {
      trial[axis] = reflect_inside(donor(0, axis) + kWeight * (donor(1, axis) - donor(2, axis)));
    }
  }
  return trial;
}

Probes evolve(LocalSearchSpace& space, Point origin) {
  const std::size_t axes = space.free_parameters().size();
  std::vector<Vertex> population(std::clamp<std::size_t>(4 * axes, 8, 30));
  for (Vertex& member : population) {
    member.place = space.place_of(origin);
    member.score = co_yield origin;
    origin = space.sample();
  }
  if (axes == 0) co_return;

  Stagnation stagnation(kPatientGenerations);
  while (stagnation.goes_on(std::ranges::min_element(population, {}, &Vertex::score)->score)) {
    for (std::size_t target = 0; target < population.size(); ++target) {
      Vertex trial{trial_for(target, population, space)};
      trial.score = co_yield space.point_at(trial.place);
      if (trial.score <= population[target].score) population[target] = trial;
    }
  }
}

}  // namespace

std::unique_ptr<Technique> differential_evolution() { return restarting(evolve); }

}  // namespace loopwright::autotune
