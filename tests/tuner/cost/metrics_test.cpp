#include "tuner/cost/metrics.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

namespace lw::cost {
namespace {

// Errors of -0.5, 0.25, 0, 0 and 0.25, round a mean measurement of 0.65.
const std::vector<Prediction> kTwoTasks = {
    {0, 0.5, 1}, {0, 0.75, 0.5}, {0, 0.25, 0.25}, {7, 1, 1}, {7, 0.75, 0.5}};

TEST(Metrics, ErrorAndExplainedVariance) {
  EXPECT_DOUBLE_EQ(root_mean_square_error(kTwoTasks), std::sqrt(0.375 / 5));
  EXPECT_NEAR(r_squared(kTwoTasks), 1 - (0.375 / 0.45), 1e-12);
}

TEST(Metrics, PercentageErrorLeavesOutFailures) {
  EXPECT_DOUBLE_EQ(mean_absolute_percentage_error(kTwoTasks), (50.0 + 50 + 0 + 0 + 50) / 5);
  const std::vector<Prediction> with_failure = {{0, 0.5, 0}, {0, 0.75, 1}};
  EXPECT_DOUBLE_EQ(mean_absolute_percentage_error(with_failure), 25);
}

TEST(Metrics, PairsCountOnlyWithinATask) {
  EXPECT_DOUBLE_EQ(pairwise_accuracy(kTwoTasks), 0.75);
  // One tied prediction and one right one; the pair that measured alike does not count.
  const std::vector<Prediction> ties = {{0, 0.5, 1}, {0, 0.5, 0.5}, {0, 0.25, 0.5}};
  EXPECT_DOUBLE_EQ(pairwise_accuracy(ties), 0.75);
}

TEST(Metrics, TopKAddsUpTimes) {
  EXPECT_DOUBLE_EQ(top_k_score(kTwoTasks, 1), 2.0 / (2 + 1));
  EXPECT_DOUBLE_EQ(top_k_score(kTwoTasks, 2), 1);
  EXPECT_DOUBLE_EQ(top_k_score(kTwoTasks, 100), 1);
  const std::vector<Prediction> picks_a_failure = {{0, 1, 0}, {0, 0.5, 1}};
  EXPECT_EQ(top_k_score(picks_a_failure, 1), 0);
}

TEST(Metrics, AreFiniteWithoutData) {
  for (const std::vector<Prediction>& few : {std::vector<Prediction>{}, std::vector<Prediction>{{0, 0, 0}}}) {
    EXPECT_EQ(root_mean_square_error(few), 0);
    EXPECT_EQ(r_squared(few), 0);
    EXPECT_EQ(pairwise_accuracy(few), 0.5);
    EXPECT_EQ(top_k_score(few, 1), 0);
  }
}

/// Gives a program's only number back, unless it has trained on that program.
class Memory : public CostModel {
 public:
  void train(std::span<const Sample> samples) override { seen_.assign(samples.begin(), samples.end()); }
  [[nodiscard]] bool is_informed() const override { return seen_.size() >= 3; }
  [[nodiscard]] std::vector<float> predict(std::span<const Features> programs) const override {
    std::vector<float> numbers;
    for (const Features& program : programs) {
      const auto is_it = [&](const Sample& sample) { return sample.features.rows == program.rows; };
      numbers.push_back(std::ranges::any_of(seen_, is_it) ? -1 : program.rows[0]);
    }
    return numbers;
  }

 private:
  std::vector<Sample> seen_;
};

TEST(OutOfFold, PredictsEachSampleUnseenAndInOrder) {
  std::vector<Sample> samples;
  samples.reserve(7);
  for (size_t i = 0; i < 7; ++i) samples.push_back({i % 2, {{static_cast<float>(i)}}, std::exp2(i)});
  Memory model;
  const std::vector<Prediction> predictions = out_of_fold_predictions(model, samples, 3);
  ASSERT_EQ(predictions.size(), 7U);
  for (size_t i = 0; i < 7; ++i) {
    EXPECT_EQ(predictions[i].task, i % 2);
    EXPECT_EQ(predictions[i].predicted, i);
    EXPECT_EQ(predictions[i].measured, std::exp2(i) / (i % 2 == 0 ? 64 : 32));
  }
  EXPECT_TRUE(out_of_fold_predictions(model, std::span(samples).first(3), 3).empty());
}

}  // namespace
}  // namespace lw::cost
