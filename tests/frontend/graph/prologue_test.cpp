#include "frontend/graph/network.h"

namespace lw::graph {
namespace {

using testing::ElementsAre;

class Prologues : public Network {
 protected:
  ValueId normalised(ValueId image) { return add(mul(image, weight({3, 1, 1})), weight({3, 1, 1})); }
};

TEST_F(Prologues, JoinConvolutionsAndPoolsInsideTheirPadding) {
  const ValueId x = input({2, 3, 5, 4});
  const ops::Slide padded{.size = 3, .stride = 2, .pad_before = 1, .pad_after = 1};
  const Plan plan =
      plan_for({conv(normalised(x)), max_pool(normalised(x), padded), average_pool(normalised(x), padded)});
  EXPECT_THAT(calls_of(plan), ElementsAre("Mul+Add+Conv", "Mul+Add+MaxPool", "Mul+Add+AveragePool"));
}

TEST_F(Prologues, BecomeAMatrixOfThePixelsThatAreRead) {
  const Plan plan = plan_for({conv(normalised(input({2, 3, 5, 4})), 4, {.size = 1, .stride = 2})});
  ASSERT_EQ(plan.calls.size(), 1);
  EXPECT_THAT(computation_of(plan, 0).tensors,
              testing::Contains(testing::Field(&Tensor::shape, Shape{2L * 3 * 2, 3})));
}

TEST_F(Prologues, ASqueezeAndExciteScaleJoinsTheNextConvolution) {
  const ValueId x = conv(input({2, 3, 4, 4}));
  const ValueId gate = tanh(conv(mean(x, {2, 3}), 3));
  const Plan plan = plan_for({conv(conv(mul(x, gate), 2))});
  ASSERT_THAT(calls_of(plan), ElementsAre("Conv+Mean", "Conv+Tanh", "Mul+Conv", "Conv"));
  EXPECT_EQ(computation_of(plan, 2).arguments().back().strides, (Shape{32, 1, 8, 2}));
}

TEST_F(Prologues, StayApartIfSlowOrReadTwiceOrAResidual) {
  const ValueId x = input({1, 3, 4, 4});
  const ValueId twice = normalised(x);
  const ValueId residual = normalised(x);
  const Plan plan = plan_for({conv(tanh(x)), conv(twice), twice, add(residual, conv(x))});
  EXPECT_THAT(calls_of(plan),
              testing::UnorderedElementsAre("Mul+Add", "Mul+Add", "Tanh", "Conv", "Conv", "Conv+Add"));
}

}  // namespace
}  // namespace lw::graph
