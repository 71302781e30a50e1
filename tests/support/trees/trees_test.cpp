#include "support/trees/trees.h"

#include <gmock/gmock.h>

#include <cmath>

namespace lw::trees {
namespace {

using testing::FloatNear;
using testing::Pointwise;

const FeatureRows kRows{2, {0, 0, 0, 1, 1, 0, 1, 1}};

TEST(Trees, FitSquaredError) {
  const std::vector<float> targets{-1, 2, 4, 0};
  EXPECT_THAT(Trees(kRows, targets, {}).predict(kRows), Pointwise(FloatNear(0.05F), targets));
}

TEST(Trees, FollowTheCallersLoss) {
  // exp(p) - (row + 1) * p, which is least at log(row + 1).
  const auto loss = [](std::span<const float> predictions, std::span<float> gradients,
                       std::span<float> hessians) {
    for (std::size_t row = 0; row < predictions.size(); ++row) {
      hessians[row] = std::exp(predictions[row]);
      gradients[row] = hessians[row] - static_cast<float>(row + 1);
    }
  };
  const std::vector<float> least{0, std::log(2.0F), std::log(3.0F), std::log(4.0F)};
  EXPECT_THAT(Trees(kRows, loss, {.least_leaf_weight = 0}).predict(kRows),
              Pointwise(FloatNear(0.05F), least));
}

}  // namespace
}  // namespace lw::trees
