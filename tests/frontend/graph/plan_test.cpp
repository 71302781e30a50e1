#include <algorithm>

#include "frontend/graph/network.h"
#include "frontend/graph/structure.h"

namespace lw::graph {
namespace {

using testing::ElementsAre;
using Space = Operand::Space;

using Folding = Network;
using Fusion = Network;
using ScaleFolding = Network;
using Layouts = Network;
using Tasks = Network;

bool has_scaled_weights(const Computation& computation) {
  const Stage& sum = *std::ranges::find_if(computation.stages, is_bilinear);
  return computation.tensor(sum.values.front().arg(1).name()).role == Role::Temporary;
}

TEST_F(Folding, ConstantsAreComputedAtOnce) {
  const ValueId w = weight({2, 1});
  const std::vector<float> given = numbers(graph().elements(w));
  const ValueId square = mul(w, transpose(w, {1, 0}));
  EXPECT_TRUE(graph().nodes().empty());
  EXPECT_THAT(numbers(graph().elements(square)), ElementsAre(given[0] * given[0], given[0] * given[1],
                                                             given[1] * given[0], given[1] * given[1]));
}

TEST_F(Folding, AScalarBecomesALiteralAndDeadNodesGo) {
  const ValueId x = input({4});
  tanh(x);
  const Plan plan = plan_for({mul(x, weight({1}))});
  EXPECT_THAT(calls_of(plan), ElementsAre("Mul"));
  EXPECT_TRUE(plan.constants.empty());
}

TEST_F(Fusion, AResidualJoinsTheLaterOfItsTwoProducers) {
  const ValueId x = input({1, 3, 4, 4});
  const ValueId branch = conv(x);
  const Plan plan = plan_for({tanh(add(branch, conv(x)))});
  EXPECT_THAT(calls_of(plan), ElementsAre("Conv", "Conv+Add+Tanh"));
  EXPECT_THAT(plan.calls.back().nodes, ElementsAre("Conv1", "Add2", "Tanh3"));
  EXPECT_EQ(plan.calls.back().result, "Tanh3_out");
}

TEST_F(Fusion, ADiamondJoinsWhole) {
  const ValueId product = matmul(input({3, 4}), weight({4, 5}));
  EXPECT_THAT(calls_of(plan_for({mul(product, tanh(product))})), ElementsAre("MatMul+Tanh+Mul"));
}

TEST_F(Fusion, StopsAtAValueThatEscapes) {
  const ValueId middle = tanh(matmul(input({3, 4}), weight({4, 5})));
  EXPECT_THAT(calls_of(plan_for({tanh(middle), middle})), ElementsAre("MatMul+Tanh", "Tanh"));
}

TEST_F(Fusion, RowStatisticsJoinTheirReadersAndTheirProduct) {
  const ValueId x = matmul(input({3, 4}), weight({4, 5}));
  const ValueId centred = binary("Sub", Op::Sub, x, mean(x, {1}));
  const Plan plan = plan_for({mul(centred, tanh(mean(mul(centred, centred), {1})))});
  EXPECT_THAT(calls_of(plan), ElementsAre("MatMul+Mean+Sub+4 more"));
}

TEST_F(Fusion, AReductionOverColumnsStandsApart) {
  const ValueId x = tanh(input({3, 4}));
  EXPECT_THAT(calls_of(plan_for({add(x, mean(x, {0}))})), ElementsAre("Tanh", "Mean", "Add"));
}

TEST_F(Fusion, NeverRepeatsWorkByBroadcastingIt) {
  const ValueId image = input({1, 3, 4, 4});
  EXPECT_THAT(calls_of(plan_for({mul(image, tanh(conv(input({1, 3, 1, 1}))))})),
              ElementsAre("Conv+Tanh", "Mul"));
}

TEST_F(Fusion, GroupsAreCapped) {
  ValueId x = input({4});
  for (int i = 0; i < 30; ++i) x = tanh(x);
  EXPECT_EQ(plan_for({x}).calls.size(), 2);
}

TEST_F(ScaleFolding, AScaleForEachChannelMovesIntoTheWeights) {
  const ValueId scaled = mul(conv(input({2, 3, 4, 4})), weight({3, 1, 1}));
  const Plan plan = plan_for({tanh(add(scaled, weight({3, 1, 1})))});
  ASSERT_EQ(plan.calls.size(), 1);
  const Computation& computation = computation_of(plan, 0);
  EXPECT_TRUE(has_scaled_weights(computation));
  // For each result: 27 multiply-adds, one shift and the activation.
  EXPECT_EQ(computation.flops(), 2 * 3 * 4 * 4 * ((2 * 27) + 1 + 1));
}

TEST_F(ScaleFolding, LeavesAScaleForEachRowAndOneBehindAnActivation) {
  const ValueId x = input({4, 4});
  const ValueId by_row = mul(matmul(x, weight({4, 4})), weight({4, 1}));
  const Plan plan = plan_for({by_row, mul(tanh(matmul(x, weight({4, 4}))), weight({4}))});
  EXPECT_FALSE(has_scaled_weights(computation_of(plan, 0)));
  EXPECT_FALSE(has_scaled_weights(computation_of(plan, 1)));
}

TEST_F(Layouts, ImagesAreChannelsLastBetweenRowMajorEnds) {
  const ValueId first = conv(input({1, 3, 4, 5}));
  const ValueId activated = tanh(first);
  const ValueId second = conv(first);
  const Plan plan = plan_for({add(second, conv(activated))});
  ASSERT_THAT(calls_of(plan), ElementsAre("Conv", "Tanh", "Conv", "Conv+Add"));
  const Shape row_major{60, 20, 5, 1};
  const Shape channels_last{60, 1, 15, 3};
  EXPECT_EQ(computation_of(plan, 0).arguments().front().strides, row_major);
  EXPECT_EQ(computation_of(plan, 0).arguments().back().strides, channels_last);
  EXPECT_EQ(computation_of(plan, 1).arguments().back().strides, channels_last);
  EXPECT_EQ(computation_of(plan, 3).arguments().back().strides, row_major);
}

TEST_F(Layouts, AttentionNeedsNoCopy) {
  const ValueId heads =
      transpose(reshape(matmul(input({2, 3, 8}), weight({8, 8})), {2, 3, 2, 4}), {0, 2, 1, 3});
  const ValueId context = matmul(matmul(heads, transpose(heads, {0, 1, 3, 2})), heads);
  const ValueId merged = reshape(transpose(context, {0, 2, 1, 3}), {2, 3, 8});
  EXPECT_THAT(calls_of(plan_for({matmul(merged, weight({8, 2}))})),
              ElementsAre("MatMul", "MatMul+MatMul", "MatMul"));
}

TEST_F(Layouts, AReshapeThatStridesCannotExpressIsCopied) {
  EXPECT_THAT(calls_of(plan_for({tanh(reshape(transpose(input({2, 3}), {1, 0}), {6}))})),
              ElementsAre("Copy", "Tanh"));
}

TEST_F(Layouts, ATransposedWeightIsReadInPlace) {
  const ValueId w = weight({5, 4});
  const Plan plan = plan_for({matmul(input({3, 4}), transpose(w, {1, 0}))});
  ASSERT_EQ(plan.constants.size(), 1);
  EXPECT_EQ(plan.constants.front().data(), graph().elements(w).data());
  EXPECT_EQ(computation_of(plan, 0).arguments()[1].strides, (Shape{1, 4}));
}

TEST_F(Layouts, AProducerWritesThroughViewsIntoTheOutputAndOnlyARepeatIsCopied) {
  const ValueId result = reshape(transpose(tanh(input({2, 3})), {1, 0}), {6});
  const Plan plan = plan_for({result, result});
  ASSERT_THAT(calls_of(plan), ElementsAre("Tanh", "Copy"));
  EXPECT_EQ(plan.calls.front().operands.back(), (Operand{Space::Output, 0}));
  EXPECT_EQ(plan.arena_bytes, 0);
}

TEST_F(Tasks, EqualLayersShareATaskAndTwoBuffers) {
  ValueId x = input({2, 8});
  for (int layer = 0; layer < 6; ++layer) x = tanh(matmul(x, weight({8, 8})));
  const Plan plan = plan_for({x});
  ASSERT_EQ(plan.tasks.size(), 1);
  EXPECT_EQ(plan.tasks.front().name, "MatMul+Tanh 2x8");
  EXPECT_EQ(plan.tasks.front().weight, 6);
  EXPECT_EQ(plan.constants.size(), 6);
  EXPECT_EQ(plan.arena_bytes, 2 * kArenaAlignment);
}

TEST_F(Tasks, ThePlainPlanHasARowMajorCallForEachNode) {
  graph().add_output(tanh(conv(input({1, 3, 4, 5}))));
  const Plan plan = make_plan(graph(), PlanMode::Plain);
  ASSERT_THAT(calls_of(plan), ElementsAre("Conv", "Tanh"));
  EXPECT_EQ(computation_of(plan, 0).arguments().back().strides, (Shape{60, 20, 5, 1}));
}

}  // namespace
}  // namespace lw::graph
