#include "frontend/graph/network.h"

namespace lw::graph {
namespace {

using testing::Each;
using testing::ElementsAre;
using Space = Operand::Space;

using Concatenations = Network;

TEST_F(Concatenations, BranchesWriteSideBySideAndChannelsLast) {
  const ValueId x = input({2, 3, 4, 5});
  const Plan plan = plan_for({conv(concat({conv(x, 2), tanh(conv(x, 4))}))});
  ASSERT_THAT(calls_of(plan), ElementsAre("Conv", "Conv+Tanh", "Conv"));
  EXPECT_EQ(computation_of(plan, 1).arguments().back().strides, (Shape{120, 1, 30, 6}));
  EXPECT_EQ(plan.calls[1].operands.back().offset, plan.calls[0].operands.back().offset + (2 * sizeof(float)));
}

TEST_F(Concatenations, GrowingConcatenationsShareOneBuffer) {
  std::vector<ValueId> features{conv(input({1, 3, 4, 4}), 4)};
  features.push_back(conv(features.front(), 4));
  for (int layer = 0; layer < 3; ++layer) features.push_back(conv(concat(features), 4));
  const Plan plan = plan_for({conv(concat(features), 1)});
  EXPECT_THAT(calls_of(plan), Each("Conv"));
  EXPECT_EQ(plan.arena_bytes, sizeof(float) * 5 * 4 * 4 * 4);
}

TEST_F(Concatenations, NestedOnesGrowAtEitherEnd) {
  ValueId x = conv(input({1, 3, 4, 4}), 2);
  x = concat({x, conv(x, 3)});
  x = concat({conv(x, 1), x});
  EXPECT_THAT(calls_of(plan_for({conv(concat({x, conv(x, 2)}))})), Each("Conv"));
}

TEST_F(Concatenations, NestAlongDifferentDimensionsAndIntoAnOutput) {
  const auto row = [&] { return concat({tanh(input({2, 3})), tanh(input({2, 1}))}, 1); };
  const Plan plan = plan_for({concat({row(), row()}, 0)});
  EXPECT_THAT(calls_of(plan), Each("Tanh"));
  EXPECT_EQ(plan.arena_bytes, 0);
}

TEST_F(Concatenations, WhatLiesElsewhereIsCopiedOnce) {
  const ValueId x = input({1, 1, 4, 4});
  const ValueId first = conv(x, 4);
  const ValueId second = conv(concat({x, first}), 4);
  const Plan plan = plan_for({conv(concat({x, first, second, weight({1, 2, 4, 4})}))});
  EXPECT_THAT(calls_of(plan), ElementsAre("Conv", "Concat", "Conv", "Concat", "Conv"));
}

TEST_F(Concatenations, AValueLiesInOnlyOne) {
  const ValueId shared = tanh(input({2, 1}));
  const ValueId left = concat({shared, tanh(input({2, 4})), shared});
  const ValueId right = concat({tanh(input({2, 3})), shared});
  const Plan plan = plan_for({left, right, shared});
  EXPECT_THAT(calls_of(plan), ElementsAre("Tanh", "Tanh", "Concat", "Tanh", "Concat", "Copy"));
  EXPECT_EQ(plan.calls.front().operands.back(), (Operand{Space::Output, 0}));
}

TEST_F(Concatenations, MostlyInputsAreConcatenatedByOneCall) {
  const ValueId joined = concat({input({2, 3}), input({2, 3}), tanh(input({2, 1}))});
  EXPECT_THAT(calls_of(plan_for({tanh(joined)})), ElementsAre("Tanh", "Concat+Tanh"));
}

TEST_F(Concatenations, RandomGraphsKeepTheirValues) {
  std::mt19937 random(7);
  std::vector<ValueId> outputs;
  for (int component = 0; component < 60; ++component) {
    std::vector<ValueId> values{input({1, 2, 2, 2})};
    const auto pick = [&] {
      return values[values.size() - 1 - (random() % std::min<size_t>(values.size(), 4))];
    };
    for (int step = 0; step < 9; ++step) {
      const ValueId x = pick();
      switch (random() % 5) {
        case 0: values.push_back(tanh(conv(x, 3))); break;
        case 1: values.push_back(tanh(x)); break;
        case 2: values.push_back(concat({x, pick(), pick()})); break;
        case 3: values.push_back(concat({x, tanh(conv(x, 2))})); break;
        default: values.push_back(transpose(x, {0, 1, 3, 2}));
      }
    }
    outputs.insert(outputs.end(), {pick(), concat({tanh(values.back()), values.back()}, 2)});
  }
  plan_for(outputs);
}

}  // namespace
}  // namespace lw::graph
