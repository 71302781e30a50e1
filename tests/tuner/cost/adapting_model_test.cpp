#include <gtest/gtest.h>

#include "compiler/ir/dice.h"
#include "tuner/cost/metrics.h"

namespace lw::cost {
namespace {

/// Believes in the first feature alone, on a scale of its own as a ranking model does.
class FirstFeature final : public Predictor {
 public:
  [[nodiscard]] std::vector<float> predict(std::span<const Features> programs) const override {
    std::vector<float> scores;
    scores.reserve(programs.size());
    for (const Features& program : programs) scores.push_back((40 * program.rows[0]) - 700);
    return scores;
  }
};

/// Of a machine on which the second feature counts `surprise` times as much as the first.
std::vector<Sample> samples_with(double surprise) {
  testing::Dice dice(1);
  std::vector<Sample> samples;
  for (size_t i = 0; i < 300; ++i) {
    Features program{{static_cast<float>(dice.between(1, 9)), static_cast<float>(dice.between(1, 9))}};
    program.rows.resize(feature_names().size());
    samples.push_back({i % 2, program, program.rows[0] + (surprise * program.rows[1])});
  }
  return samples;
}

std::unique_ptr<CostModel> adapting() { return make_adapting_model(std::make_unique<FirstFeature>(), 1); }

TEST(AdaptingModel, RanksAsThePretrainedOneUntilItLearns) {
  const std::unique_ptr<CostModel> model = adapting();
  const std::vector<Features> programs{samples_with(0)[0].features, samples_with(0)[1].features};
  EXPECT_TRUE(model->is_informed());
  EXPECT_EQ(model->predict(programs), FirstFeature().predict(programs));
  model->train({});
  EXPECT_EQ(model->predict(programs), FirstFeature().predict(programs));
}

TEST(AdaptingModel, KeepsARankingThatIsRight) {
  EXPECT_EQ(pairwise_accuracy(out_of_fold_predictions(*adapting(), samples_with(0))), 1);
}

TEST(AdaptingModel, LearnsWhatThePretrainedOneMisses) {
  const std::vector<Sample> samples = samples_with(2);
  std::vector<Prediction> unadapted;
  unadapted.reserve(samples.size());
  for (const Sample& sample : samples)
    unadapted.push_back({sample.task, sample.features.rows[0], sample.throughput});
  EXPECT_LT(pairwise_accuracy(unadapted), 0.7);
  EXPECT_GT(pairwise_accuracy(out_of_fold_predictions(*adapting(), samples)), 0.9);
}

TEST(AdaptingModel, KeepsItsRankingWhenEveryTrialFails) {
  std::vector<Sample> samples = samples_with(0);
  for (Sample& sample : samples) sample.throughput = 0;
  const std::unique_ptr<CostModel> model = adapting();
  model->train(samples);
  std::vector<Features> programs(2, samples[0].features);
  programs[0].rows[0] = 2;
  programs[1].rows[0] = 7;
  const std::vector<float> scores = model->predict(programs);
  EXPECT_LT(scores[0], scores[1]);
}

}  // namespace
}  // namespace lw::cost
