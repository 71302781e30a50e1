#include "frontend/graph/network.h"

namespace lw::graph {
namespace {

using testing::ElementsAre;

using Commuting = Network;

const ops::Slide kHalving{.size = 2, .stride = 2};
const ops::Slide kPadded{.size = 3, .pad_before = 1, .pad_after = 1};

TEST_F(Commuting, AStridedPoolGoesBeforeAPointwiseConvolution) {
  const Plan plan = plan_for({tanh(average_pool(conv(input({2, 8, 6, 4}), 6), kHalving))});
  ASSERT_THAT(calls_of(plan), ElementsAre("AveragePool", "Conv+Tanh"));
  EXPECT_EQ(computation_of(plan, 0).arguments().back().shape, (Shape{2, 8, 3, 2}));
  EXPECT_EQ(plan.calls.front().result, "");
}

TEST_F(Commuting, SoDoesAMean) {
  EXPECT_THAT(calls_of(plan_for({mean(matmul(input({5, 8}), weight({8, 6})), {0})})),
              ElementsAre("Mean", "MatMul"));
}

TEST_F(Commuting, FewerChannelsArePooledAndThePaddingSparesTheBias) {
  const Plan plan = plan_for({conv(average_pool(input({1, 8, 4, 4}), kPadded), 1)});
  EXPECT_THAT(calls_of(plan), ElementsAre("Conv", "AveragePool+Conv"));
}

TEST_F(Commuting, ABiasThatPaddingDilutesStays) {
  const Plan plan = plan_for({average_pool(conv(input({1, 2, 4, 4}), 8), kPadded)});
  EXPECT_THAT(calls_of(plan), ElementsAre("Conv+AveragePool"));
}

TEST_F(Commuting, TheCheaperOrderStays) {
  const Plan plan = plan_for({conv(average_pool(input({1, 8, 4, 4}), kHalving), 6)});
  EXPECT_THAT(calls_of(plan), ElementsAre("AveragePool", "Conv"));
}

TEST_F(Commuting, NeedsLinearNodesOverDifferentDimensionsAndOneReader) {
  const ValueId x = input({1, 8, 4, 4});
  const ValueId shared = conv(x, 6);
  const Plan plan = plan_for({average_pool(shared, kHalving), shared, max_pool(conv(x, 6), kHalving),
                              average_pool(conv(x), kHalving)});
  EXPECT_THAT(calls_of(plan), ElementsAre("Conv", "AveragePool", "Conv+MaxPool", "Conv+AveragePool"));
}

}  // namespace
}  // namespace lw::graph
