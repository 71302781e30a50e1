#include "tuner/search/policy.h"

#include <algorithm>

namespace lw::search {
namespace {

/// After so many trials without a gain, evolution has stalled, and descent gets half of each round.
constexpr size_t kStallTrials = 16;
/// One trial in so many is a random sample, and one goes to the sketches in turn.
constexpr size_t kExplorationPeriod = 8;

/// Most holes matter little, so a trial that changes few of them seldom finds anything new. That is left to
/// descent.
constexpr size_t kHolesForEachChange = 3;
constexpr size_t kMostChanges = 5;

/// The model cannot tell apart points of one sketch with equal scores, so measuring one teaches it most.
std::vector<RatedPoint> without_lookalikes(const std::vector<RatedPoint>& ranked) {
  std::set<std::pair<size_t, float>> seen;
  std::vector<RatedPoint> distinct;
  for (const RatedPoint& rated : ranked) {
    if (seen.emplace(rated.point.sketch, rated.score).second) distinct.push_back(rated);
  }
  return distinct;
}

}  // namespace

Policy::Policy(const TaskSpace& space, Ranker& ranker, const SearchMethod& method, std::uint64_t seed)
    : space_(&space),
      ranker_(&ranker),
      method_(method),
      random_(seed),
      history_(space),
      evolution_(space, ranker, method),
      focused_(space, ranker, method),
      descent_(space) {}

void Policy::plan(size_t trials, Phase phase) {
  plan_.clear();
  for (size_t sketch = 0; method_.suggestions && sketch < space_->sketches(); ++sketch) {
    fill(trials, {{space_->suggested(sketch)}});
  }
  if (plan_.size() == trials) return;

  if (const std::optional<size_t> sketch = history_.underrated_sketch();
      sketch && method_.cost_model && phase == Phase::Searching)
    fill_spread_out(plan_.size() + ((trials - plan_.size()) / 2), focused_.evolve(history_, random_, sketch));

  const bool is_stalled =
      trials_since_gain_ >= kStallTrials || (method_.suggestions && !ranker_->is_informed());
  if (method_.descent && (phase == Phase::Finishing || is_stalled)) {
    const size_t steps = phase == Phase::Finishing ? 2 * trials : (trials - plan_.size()) / 2;
    fill(plan_.size() + steps, rank(*ranker_, descent_.next_steps(history_, steps), random_));
    if (plan_.size() >= trials) return;
  }

  const std::vector<RatedPoint>& population = evolution_.evolve(history_, random_);
  for (size_t explored = 0; explored < trials / kExplorationPeriod; ++explored) {
    if (const std::optional<Point> sample = history_.sample(random_)) fill(plan_.size() + 1, {{*sample}});
    const size_t sketch = turn_++ % space_->sketches();
    const auto best =
        std::ranges::find(population, sketch, [](const RatedPoint& rated) { return rated.point.sketch; });
    if (best != population.end()) fill(plan_.size() + 1, {*best});
  }
  fill_spread_out(trials, without_lookalikes(population));
  fill(SIZE_MAX, without_lookalikes(population));
  fill(SIZE_MAX, population);
}

void Policy::fill(size_t size, const std::vector<RatedPoint>& ranked) {
  for (const auto& [point, score] : ranked) {
    if (plan_.size() >= size) return;
    if (history_.is_new(point) && std::ranges::count(plan_, point) == 0) plan_.push_back(point);
  }
}

void Policy::fill_spread_out(size_t size, const std::vector<RatedPoint>& ranked) {
  for (const RatedPoint& rated : ranked) {
    if (plan_.size() >= size) return;
    const Point& point = rated.point;
    const size_t least = std::min(point.holes.size() / kHolesForEachChange, kMostChanges);
    const auto is_near = [&](const Point& planned) { return distance_between(point, planned) < least; };
    if (history_.distance_to_visited(point) >= least && std::ranges::none_of(plan_, is_near))
      fill(size, {rated});
  }
}

std::optional<TaskSpace::Point> Policy::propose() {
  while (!plan_.empty()) {
    Point point = std::move(plan_.front());
    plan_.pop_front();
    if (history_.visit(point)) return point;
  }
  std::optional<Point> sample = history_.sample(random_);
  if (sample) history_.visit(*sample);
  return sample;
}

void Policy::observe(const Point& point, double gain) {
  const bool is_gain = history_.by_gain().empty() || gain > history_.by_gain().begin()->first;
  trials_since_gain_ = is_gain ? 0 : trials_since_gain_ + 1;
  history_.observe(point, gain);
}

}  // namespace lw::search
