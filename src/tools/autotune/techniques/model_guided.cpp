#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <unordered_set>

#include "tools/autotune/techniques/pick_batch.h"
#include "tools/autotune/techniques/point_features.h"
#include "tools/autotune/techniques/techniques.h"
#include "tools/autotune/techniques/visited.h"

namespace loopwright::autotune {
namespace {

constexpr std::size_t kFirstSamples = 16;
constexpr std::size_t kSmallestBatch = 5;
constexpr std::size_t kLargestBatch = 256;
/// Batches grow with the history, since one more result then teaches less.
constexpr std::size_t kKnownPerPick = 20;
/// The model learns from at most so many of the best evaluations, and as many drawn from the rest.
constexpr std::size_t kMostLearnt = 512;
constexpr std::size_t kSampledCandidates = 300;
constexpr std::size_t kMutatedCandidates = 300;
constexpr std::size_t kParents = 16;
constexpr double kFurtherMutation = 0.4;
constexpr lw::trees::TreeOptions kTrees{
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
    batches_ = 0;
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

  /// The ranks of the evaluations to learn from, in order.
  std::vector<std::size_t> ranks_to_learn() {
    std::vector<std::size_t> ranks(std::min(ranking_.size(), 2 * kMostLearnt));
    std::iota(ranks.begin(), ranks.end(), 0);
    if (ranking_.size() == ranks.size()) return ranks;
    for (std::size_t i = kMostLearnt; i < ranks.size(); ++i) {
      ranks[i] = kMostLearnt + moves_->below(ranking_.size() - kMostLearnt);
    }
    std::ranges::sort(ranks);
    return ranks;
  }

  /// Only the order of costs counts, so their scale and outliers do not. Batches alternate between merits
  /// that show the broad trends and merits that single out the best few.
  [[nodiscard]] std::vector<float> merits_of(const std::vector<std::size_t>& ranks) const {
    const auto count = static_cast<double>(ranks.size());
    std::vector<float> merits(ranks.size(), 0);
    for (std::size_t i = ranks.size() - 1; i-- > 0;) {
      const double share = static_cast<double>(i + 1) / count;
      const double merit = batches_ % 2 == 0 ? 1 - share : -std::log(share) / std::log(count);
      const bool tied = !better(ranked(ranks[i]).outcome, ranked(ranks[i + 1]).outcome);
      merits[i] = tied ? merits[i + 1] : static_cast<float>(merit);
    }
    return merits;
  }

  /// New points: some from anywhere, and some a few changes away from the best.
  std::vector<Point> draw_candidates() {
    std::vector<Point> candidates;
    std::unordered_set<Point, PointHash> offered;
    const auto offer = [&](Point point) {
      if (!visited_->contains(point) && offered.insert(point).second) candidates.push_back(std::move(point));
    };
    for (std::size_t i = 0; i < kSampledCandidates; ++i) offer(visited_->draw_other(moves_->random()));
    const std::size_t parents = std::min(kParents, history_->valid_evaluations);
    for (std::size_t i = 0; i < kMutatedCandidates; ++i) {
      Point point = moves_->mutate(ranked(moves_->below(1 + moves_->below(parents))).configuration.point());
      while (moves_->chance(kFurtherMutation)) point = moves_->mutate(point);
      offer(std::move(point));
    }
    return candidates;
  }

  void plan() {
    update_ranking();
    const std::vector<std::size_t> ranks = ranks_to_learn();
    std::vector<Point> known;
    known.reserve(ranks.size());
    for (const std::size_t rank : ranks) known.push_back(ranked(rank).configuration.point());
    const PointFeatures features(history_->space, *moves_);
    lw::trees::TreeOptions options = kTrees;
    options.seed = static_cast<std::uint32_t>(moves_->random()());
    const lw::trees::Trees trees(features.of(known), merits_of(ranks), options);

    std::vector<Point> points = draw_candidates();
    const std::vector<float> merits = trees.predict(features.of(points));
    std::vector<Candidate> candidates;
    candidates.reserve(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) candidates.push_back({std::move(points[i]), merits[i]});
    const std::size_t size = std::clamp(ranking_.size() / kKnownPerPick, kSmallestBatch, kLargestBatch);
    const std::vector<Point> batch = pick_batch(history_->space, std::move(candidates), known, size);
    batch_.assign(batch.begin(), batch.end());
    ++batches_;
  }

  const History* history_ = nullptr;
  std::unique_ptr<Visited> visited_;
  std::unique_ptr<Moves> moves_;
  /// Indices of evaluations, the best first.
  std::vector<std::size_t> ranking_;
  std::deque<Point> batch_;
  std::size_t batches_ = 0;
};

}  // namespace

std::unique_ptr<Technique> model_guided() { return std::make_unique<ModelGuided>(); }

}  // namespace loopwright::autotune
