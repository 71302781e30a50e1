#include <algorithm>
#include <cmath>
#include <map>

#include "tuner/cost/statement_trees.h"

namespace lw::cost {
namespace {

/// Leaves what tells the programs of one task apart. A share is only of the best found so far, and a ranking
/// model's scores have any offset, so neither's level means anything.
void subtract_task_means(std::vector<float>& values, std::span<const Sample> samples,
                         std::span<const float> weights) {
  std::map<size_t, std::pair<float, float>> sums;
  for (size_t i = 0; i < samples.size(); ++i) {
    sums[samples[i].task].first += weights[i] * values[i];
    sums[samples[i].task].second += weights[i];
  }
  for (size_t i = 0; i < samples.size(); ++i)
    values[i] -= sums[samples[i].task].first / sums[samples[i].task].second;
}

/// The factor that takes scores to shares, by least squares. Near-ties say little, and they are most of what
/// a search measures, so the factor keeps at least half of what equal spreads would give. It is 0 if either
/// does not vary.
float fit_scale(std::span<const float> scores, std::span<const float> shares,
                std::span<const float> weights) {
  double both = 0;
  double of_scores = 0;
  double of_shares = 0;
  for (size_t i = 0; i < scores.size(); ++i) {
    both += weights[i] * scores[i] * shares[i];
    of_scores += weights[i] * scores[i] * scores[i];
    of_shares += weights[i] * shares[i] * shares[i];
  }
  if (of_scores == 0 || of_shares == 0) return 0;
  return static_cast<float>(std::max(both / of_scores, std::sqrt(of_shares / of_scores) / 2));
}

class AdaptingModel final : public CostModel {
 public:
  AdaptingModel(std::unique_ptr<Predictor> pretrained, std::uint64_t seed)
      : pretrained_(std::move(pretrained)),
        options_{.rounds = 30,
                 .depth = 4,
                 .learning_rate = 0.2,
                 .least_leaf_weight = 3,
                 .l2_penalty = 5,
                 .feature_share = 0.3,
                 .seed = static_cast<std::uint32_t>(seed)} {}

  void train(std::span<const Sample> samples) override {
    std::vector<Features> programs(samples.size());
    std::ranges::transform(samples, programs.begin(), &Sample::features);
    std::vector<float> scores = pretrained_->predict(programs);
    std::vector<float> shares = relative_throughputs(samples);
    std::vector<float> weights(samples.size());
    std::ranges::transform(shares, weights.begin(), weight_of);
    subtract_task_means(scores, samples, weights);
    subtract_task_means(shares, samples, weights);
    scale_ = fit_scale(scores, shares, weights);
    residual_.reset();
    if (scale_ == 0) return;

    std::vector<StatementTrees::Example> examples(samples.size());
    for (size_t i = 0; i < samples.size(); ++i)
      examples[i] = {&programs[i], shares[i] - (scale_ * scores[i]), weights[i]};
    residual_ = StatementTrees::fit(examples, options_);
  }

  [[nodiscard]] bool is_informed() const override { return true; }

  [[nodiscard]] std::vector<float> predict(std::span<const Features> programs) const override {
    std::vector<float> scores = pretrained_->predict(programs);
    if (!residual_) return scores;
    const std::vector<float> corrections = residual_->predict(programs);
    for (size_t i = 0; i < scores.size(); ++i) scores[i] = (scale_ * scores[i]) + corrections[i];
    return scores;
  }

 private:
  std::unique_ptr<Predictor> pretrained_;
  trees::TreeOptions options_;
  float scale_ = 1;
  std::unique_ptr<StatementTrees> residual_;
};

}  // namespace

std::unique_ptr<CostModel> make_adapting_model(std::unique_ptr<Predictor> pretrained, std::uint64_t seed) {
  return std::make_unique<AdaptingModel>(std::move(pretrained), seed);
}

}  // namespace lw::cost
