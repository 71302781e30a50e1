#include "tuner/search/evolution.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "tuner/search/breeding.h"

namespace lw::search {
namespace {

// A round ranks up to 224 new points, which takes about a fifth as long as its trials.
constexpr int kSamples = 32;
constexpr int kGenerations = 3;
constexpr int kChildren = 64;

constexpr size_t kPopulation = 64;
/// Of the population, what each sketch keeps however it scores, and what none exceeds.
constexpr size_t kLeastPerSketch = 2;
constexpr size_t kMostPerSketch = 32;

constexpr size_t kLeaders = 8;
constexpr double kMeasuredParentChance = 0.4;
constexpr double kCrossoverChance = 0.25;
constexpr double kFurtherMutationChance = 0.35;

/// A tournament of two, in a list that has the best first.
size_t favouring_the_first(size_t size, std::mt19937_64& random) {
  const size_t first = random() % size;
  return std::min(first, random() % size);
}

}  // namespace

const std::vector<RatedPoint>& Evolution::evolve(const History& history, std::mt19937_64& random,
                                                 std::optional<size_t> only) {
  // The survivors are ranked afresh, since the model has moved on. Ranked by chance, they are worth nothing.
  std::set<Point> newcomers;
  const auto offer = [&](Point point) {
    if (history.is_new(point) && point.sketch == only.value_or(point.sketch))
      newcomers.insert(std::move(point));
  };
  if (ranker_->is_informed()) {
    for (RatedPoint& survivor : population_) offer(std::move(survivor.point));
  }
  population_.clear();

  const std::vector<Point> leaders = only ? history.leaders_of(*only, kLeaders) : history.leaders(kLeaders);
  const bool breeds = method_.evolution && !leaders.empty();
  const int samples = breeds ? kSamples : kSamples + (kGenerations * kChildren);
  for (int sample = 0; sample < samples; ++sample)
    offer(only ? Point{*only, space_->holes_of(*only).sample(random)} : space_->sample(random));

  // Without a model to select by, only measured points are worth breeding from.
  const int generations = ranker_->is_informed() ? kGenerations : 1;
  if (ranker_->is_informed() || !breeds) admit(std::exchange(newcomers, {}), random);
  for (int generation = 0; breeds && generation < generations; ++generation) {
    for (int child = 0; child < kChildren; ++child) offer(breed(leaders, random));
    admit(std::exchange(newcomers, {}), random);
  }
  return population_;
}

TaskSpace::Point Evolution::breed(const std::vector<Point>& leaders, std::mt19937_64& random) const {
  const auto chance = [&](double probability) { return std::bernoulli_distribution(probability)(random); };
  const auto parent = [&]() -> const Point& {
    if (population_.empty() || chance(kMeasuredParentChance)) {
      return leaders[favouring_the_first(leaders.size(), random)];
    }
    return population_[favouring_the_first(population_.size(), random)].point;
  };
  const Point& first = parent();
  if (method_.crossover && chance(kCrossoverChance)) {
    if (Point child = cross(*space_, first, parent(), random); child != first) return child;
  }
  Point child = mutate(*space_, first, random);
  while (chance(kFurtherMutationChance)) child = mutate(*space_, child, random);
  return child;
}

void Evolution::admit(const std::set<Point>& newcomers, std::mt19937_64& random) {
  std::vector<Point> points(newcomers.begin(), newcomers.end());
  std::erase_if(points, [&](const Point& point) {
    return std::ranges::count(population_, point, &RatedPoint::point) > 0;
  });
  std::vector<RatedPoint> all;
  std::ranges::merge(population_, rank(*ranker_, points, random), std::back_inserter(all), std::greater(),
                     &RatedPoint::score, &RatedPoint::score);

  population_.clear();
  std::vector<size_t> members(space_->sketches());
  for (RatedPoint& rated : all) {
    const size_t room = population_.size() < kPopulation ? kMostPerSketch : kLeastPerSketch;
    if (members[rated.point.sketch] >= room) continue;
    ++members[rated.point.sketch];
    population_.push_back(std::move(rated));
  }
}

}  // namespace lw::search
