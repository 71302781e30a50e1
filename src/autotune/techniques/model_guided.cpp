#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <unordered_set>

#include "autotune/techniques/point_features.h"
#include "autotune/techniques/techniques.h"
#include "autotune/techniques/visited.h"

namespace loopwright::autotune {
namespace {

constexpr std::size_t kFirstSamples = 16;
constexpr std::size_t kSmallestBatch = 5;
constexpr std::size_t kLargestBatch = 256;
/// The model learns from at most so many of the best evaluations, and as many drawn from the rest.
constexpr std::size_t kMostLearnt = 512;
constexpr std::size_t kSampledCandidates = 300;
constexpr std::size_t kMutatedCandidates = 300;
constexpr std::size_t kParents = 16;
constexpr TreeOptions kTrees{
    .rounds = 20, .depth = 5, .learning_rate = 0.3, .row_share = 0.8, .feature_share = 0.6};

bool better(const Outcome& a, const Outcome& b) { return a.valid() && (!b.valid() || a.cost < b.cost); }

/// Fits trees to the results so far, and measures the candidates that they rate highest, a batch at a time.
class ModelGuided final : public Technique {
 public:
  void start(const History& history, std::uint64_t seed) override {
    history_ = &history;
    visited_ = std::make_unique<Visited>(history);
    moves_ = std::make_unique<Moves>(history.space, seed);
    ranking_.clear();
    batch_.clear();
  }

  Point propose() override {
    visited_->catch_up();
    if (visited_->covers_space()) return moves_->sample();
    if (batch_.empty() && history_->evaluations.size() >= kFirstSamples && history_->best() != nullptr)
      plan();
    while (!batch_.empty()) {
      Point point = std::move(batch_.front());
      batch_.pop_front();
      if (!visited_->contains(point)) return point;
    }
    return visited_->draw_other(moves_->random());
  }

  // Results are read from the history, which has those of other techniques too. It lacks the points that
  // ended in an exception or killed an earlier run.
  void report(const Point& point, const Outcome&) override { visited_->set_aside(point); }

 private:
  [[nodiscard]] const Evaluation& ranked(std::size_t rank) const {
    return history_->evaluations[ranking_[rank]];
  }

  void update_ranking() {
    const auto known = static_cast<std::ptrdiff_t>(ranking_.size());
    ranking_.resize(history_->evaluations.size());
    const auto added = ranking_.begin() + known;
    std::iota(added, ranking_.end(), known);
    const auto outcome = [&](std::size_t i) -> const Outcome& { return history_->evaluations[i].outcome; };
    std::ranges::stable_sort(added, ranking_.end(), better, outcome);
    std::ranges::inplace_merge(ranking_, added, better, outcome);
  }

  Trees fit(const PointFeatures& features) {
    std::vector<Point> points;
    std::vector<std::size_t> ranks(std::min(ranking_.size(), 2 * kMostLearnt));
    std::iota(ranks.begin(), ranks.end(), 0);
    if (ranking_.size() > ranks.size()) {
      for (std::size_t i = kMostLearnt; i < ranks.size(); ++i) {
        ranks[i] = kMostLearnt + moves_->below(ranking_.size() - kMostLearnt);
      }
      std::ranges::sort(ranks);
    }
    // Only the order of costs counts, so their scale does not, and the best few stand far above the rest.
    std::vector<float> merits(ranks.size());
    for (std::size_t i = ranks.size(); i-- > 0;) {
      const bool tied =
          i + 1 < ranks.size() && !better(ranked(ranks[i]).outcome, ranked(ranks[i + 1]).outcome);
      const double share = static_cast<double>(i + 1) / static_cast<double>(ranks.size());
      merits[i] = tied ? merits[i + 1] : static_cast<float>((1 - share) * (1 - share));
    }
    points.reserve(ranks.size());
    for (const std::size_t rank : ranks) points.push_back(ranked(rank).configuration.point());
    TreeOptions options = kTrees;
    options.seed = static_cast<std::uint32_t>(moves_->random()());
    return {features.of(points), merits, options};
  }

  void plan() {
    update_ranking();
    const PointFeatures features(history_->space, *moves_);
    const Trees trees = fit(features);

    std::vector<Point> candidates;
    std::unordered_set<Point, PointHash> offered;
    const auto offer = [&](Point point) {
      if (!visited_->contains(point) && offered.insert(point).second) candidates.push_back(std::move(point));
    };
    for (std::size_t i = 0; i < kSampledCandidates; ++i) offer(visited_->draw_other(moves_->random()));
    const std::size_t parents = std::min(kParents, history_->valid_evaluations);
    for (std::size_t i = 0; i < kMutatedCandidates; ++i) {
      Point point = ranked(moves_->below(1 + moves_->below(parents))).configuration.point();
      do point = moves_->mutate(point);
      while (moves_->chance(0.4));
      offer(std::move(point));
    }
    const std::vector<float> merits = trees.predict(features.of(candidates));
    std::vector<std::size_t> order(candidates.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return merits[i]; });
    order.resize(std::min(order.size(), std::clamp(ranking_.size() / 20, kSmallestBatch, kLargestBatch)));
    for (const std::size_t i : order) batch_.push_back(candidates[i]);
  }

  const History* history_ = nullptr;
  std::unique_ptr<Visited> visited_;
  std::unique_ptr<Moves> moves_;
  /// Indices of evaluations, the best first.
  std::vector<std::size_t> ranking_;
  std::deque<Point> batch_;
};

}  // namespace

std::unique_ptr<Technique> model_guided() { return std::make_unique<ModelGuided>(); }

}  // namespace loopwright::autotune
