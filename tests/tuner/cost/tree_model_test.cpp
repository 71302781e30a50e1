#include <gtest/gtest.h>

#include "compiler/ir/dice.h"
#include "tuner/cost/metrics.h"

namespace lw::cost {
namespace {

/// A statement for each score, which its first feature gives away. The second is noise.
Features program_of(const std::vector<float>& scores, testing::Dice& dice) {
  Features features;
  for (const float score : scores) {
    features.rows.insert(features.rows.end(), {score, static_cast<float>(dice.between(0, 9))});
    features.rows.resize(features.rows.size() + feature_names().size() - 2);
  }
  return features;
}

/// Two tasks, whose units differ a millionfold.
std::vector<Sample> sums_of(int64_t fewest, int64_t most) {
  testing::Dice dice(1);
  std::vector<Sample> samples;
  for (size_t i = 0; i < 200; ++i) {
    std::vector<float> scores(dice.between(fewest, most));
    double sum = 0;
    for (float& score : scores) sum += score = static_cast<float>(dice.between(1, 8));
    samples.push_back({i % 2, program_of(scores, dice), sum * (i % 2 == 0 ? 1 : 1e6)});
  }
  return samples;
}

TEST(TreeModel, LearnsASumOfStatementsAcrossTasks) {
  const std::vector<Prediction> predictions = out_of_fold_predictions(*make_tree_model(1), sums_of(1, 3));
  EXPECT_GT(r_squared(predictions), 0.9);
  EXPECT_GT(pairwise_accuracy(predictions), 0.9);
}

TEST(TreeModel, DoesNotOvershootWithManyStatements) {
  EXPECT_LT(root_mean_square_error(out_of_fold_predictions(*make_tree_model(1), sums_of(30, 30))), 0.1);
}

TEST(TreeModel, WeighsFasterProgramsMoreAndLearnsOfFailures) {
  testing::Dice dice(1);
  const std::vector<Features> programs = {program_of({1}, dice), program_of({2}, dice)};
  std::vector<Sample> samples;
  for (int i = 0; i < 100; ++i) {
    samples.push_back({0, programs[0], i % 2 == 0 ? 1 : 0.25});
    samples.push_back({0, programs[1], 0});
  }
  const std::unique_ptr<CostModel> model = make_tree_model(1);
  model->train(samples);
  const std::vector<float> predicted = model->predict(programs);
  EXPECT_NEAR(predicted[0], (1 + (0.25 * 0.25)) / 1.25, 0.01);
  EXPECT_NEAR(predicted[1], 0, 0.02);
}

TEST(TreeModel, KnowsNothingWithoutSomethingToCompare) {
  const std::unique_ptr<CostModel> model = make_tree_model(1);
  std::vector<Sample> samples = sums_of(1, 2);
  const std::vector<Features> programs = {samples[0].features, {}};
  EXPECT_EQ(model->predict(programs), std::vector<float>(2));
  model->train(samples);
  EXPECT_TRUE(model->is_informed());
  EXPECT_EQ(model->predict(programs)[1], 0);
  EXPECT_TRUE(model->predict({}).empty());

  model->train({});
  EXPECT_FALSE(model->is_informed());
  model->train(std::vector<Sample>(50));
  EXPECT_FALSE(model->is_informed());
  for (Sample& sample : samples) sample.throughput = 0;
  model->train(samples);
  EXPECT_FALSE(model->is_informed());
}

TEST(TreeModel, RepeatsWithItsSeed) {
  const std::vector<Sample> samples = sums_of(1, 2);
  const auto error = [&] {
    return root_mean_square_error(out_of_fold_predictions(*make_tree_model(5), samples, 2));
  };
  EXPECT_EQ(error(), error());
}

}  // namespace
}  // namespace lw::cost
