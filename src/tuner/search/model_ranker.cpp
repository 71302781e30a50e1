#include "tuner/search/model_ranker.h"

#include <algorithm>

#include "tuner/cost/sketch_features.h"

namespace lw::search {
namespace {

/// 4 MB for each task: the points of its last few rounds.
constexpr size_t kMostCachedNumbers = 1 << 20;
/// Of a task's trials in earlier runs, the model learns the fastest and the latest.
constexpr std::ptrdiff_t kFastestRecalled = 32;
constexpr std::ptrdiff_t kLatestRecalled = 96;

}  // namespace

ModelRanker::ModelRanker(const TaskSpace& space, std::vector<Computation> variants, Target target,
                         bool cold_weights, Learner* learner)
    : space_(&space),
      variants_(std::move(variants)),
      target_(std::move(target)),
      cold_weights_(cold_weights),
      learner_(learner),
      task_(learner != nullptr ? learner->add_task() : 0) {}

bool ModelRanker::is_informed() const { return learner_ != nullptr && learner_->model().is_informed(); }

std::vector<RatedPoint> ModelRanker::rate(std::span<const TaskSpace::Point> points) {
  extract(points);
  std::vector<RatedPoint> rated;
  std::vector<cost::Features> programs;
  for (const TaskSpace::Point& point : points) {
    if (const std::optional<cost::Features>& features = cache_.at(point)) {
      rated.push_back({point});
      programs.push_back(*features);
    }
  }
  if (programs.empty()) return {};
  const std::vector<float> scores = learner_->model().predict(programs);
  for (size_t i = 0; i < rated.size(); ++i) rated[i].score = scores[i];
  return rated;
}

void ModelRanker::observe(const TaskSpace::Point& point, double gain) {
  if (learner_ != nullptr) untaught_.emplace_back(gain, point);
}

void ModelRanker::teach() {
  if (std::ssize(untaught_) > kFastestRecalled + kLatestRecalled) {
    const auto latest = untaught_.end() - kLatestRecalled;
    std::sort(untaught_.begin(), latest, std::greater());
    untaught_.erase(untaught_.begin() + kFastestRecalled, latest);
  }
  std::vector<TaskSpace::Point> points;
  points.reserve(untaught_.size());
  for (const auto& [gain, point] : untaught_) points.push_back(point);
  extract(points);
  for (const auto& [gain, point] : std::exchange(untaught_, {})) {
    if (const std::optional<cost::Features>& features = cache_.at(point))
      learner_->add({task_, *features, gain});
  }
}

void ModelRanker::extract(std::span<const TaskSpace::Point> points) {
  if (cached_numbers_ > kMostCachedNumbers) {
    cache_.clear();
    cached_numbers_ = 0;
  }
  std::map<size_t, std::vector<autotune::Point>> missing;
  for (const TaskSpace::Point& point : points) {
    if (!cache_.contains(point)) missing[point.sketch].push_back(point.holes);
  }
  for (auto& [sketch, holes] : missing) {
    std::vector<std::optional<cost::Features>> features = cost::features_of(
        variants_[space_->variant_of(sketch)], space_->sketch(sketch), holes, target_, cold_weights_);
    for (size_t i = 0; i < holes.size(); ++i) {
      const std::optional<cost::Features>& found = features[i];
      cached_numbers_ += holes[i].size() + (found ? found->rows.size() : 0);
      cache_.emplace(TaskSpace::Point{sketch, std::move(holes[i])}, std::move(features[i]));
    }
  }
}

}  // namespace lw::search
