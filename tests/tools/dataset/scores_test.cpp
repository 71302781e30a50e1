#include "tools/dataset/scores.h"

#include <gtest/gtest.h>

#include <cmath>

namespace lw::dataset {
namespace {

// The first task's pick takes twice its best time, and the second's is its best.
const std::vector<RankedTask> kTasks = {{.predictions = {{0, 0.5, 1}, {0, 0.75, 0.5}, {0, 0.25, 0.25}},
                                         .best_seconds = 1,
                                         .default_seconds = 1.5,
                                         .calls = {{"both", 3}, {"first", 1}}},
                                        {.predictions = {{0, 1, 1}, {0, 0.75, 0.5}},
                                         .best_seconds = 4,
                                         .default_seconds = 4,
                                         .calls = {{"both", 1}}}};

TEST(Scores, ANetworkAddsUpTheTimesOfItsCalls) {
  const auto networks = scores_of(kTasks).networks;
  EXPECT_DOUBLE_EQ(networks.at("first").top1, 0.5);
  EXPECT_DOUBLE_EQ(networks.at("both").top1, (3.0 + 4) / (6 + 4));
  EXPECT_DOUBLE_EQ(networks.at("both").top5, 1);
  EXPECT_DOUBLE_EQ(networks.at("both").over_default, (4.5 + 4) / (6 + 4));
}

TEST(Scores, TasksCountByTheirPrograms) {
  const loopwright::dataset::Scores scores = scores_of(kTasks);
  EXPECT_DOUBLE_EQ(scores.top.top1, (0.6 * 0.5) + (0.4 * 1));
  EXPECT_DOUBLE_EQ(scores.pairwise_accuracy, (0.6 * 2 / 3) + (0.4 * 1));
  EXPECT_DOUBLE_EQ(scores.rmse, (0.6 * std::sqrt(0.3125 / 3)) + (0.4 * std::sqrt(0.0625 / 2)));
  EXPECT_DOUBLE_EQ(scores.mape, (0.6 * 100 / 3) + (0.4 * 25));
  EXPECT_NEAR(scores.r2, (0.6 * (1 - (0.3125 * 24 / 7))) + (0.4 * 0.5), 1e-12);
}

TEST(Scores, LaterTimingsReplaceTheOneThatChoseAProgram) {
  EXPECT_EQ(TimedProgram{}.speedup(), 0);
  EXPECT_EQ((TimedProgram{.speedups = {3}}.speedup()), 3);
  EXPECT_EQ((TimedProgram{.speedups = {3, 1, 2}}.speedup()), 1.5);
}

}  // namespace
}  // namespace lw::dataset
