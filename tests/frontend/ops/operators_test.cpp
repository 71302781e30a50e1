#include <gmock/gmock.h>

#include <limits>

#include "compiler/ir/interpreter.h"
#include "compiler/ir/printer.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/gather.h"
#include "frontend/ops/matmul.h"
#include "frontend/ops/normalize.h"
#include "frontend/ops/rearrange.h"
#include "frontend/ops/reduce.h"
#include "frontend/ops/window.h"
#include "support/base/error.h"

namespace lw::ops {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pointwise;
using testing::ThrowsMessage;

using Numbers = std::vector<double>;

ops::TensorType f32(Shape shape) { return {DType::F32, std::move(shape)}; }

Numbers evaluate(Computation computation, const std::vector<Numbers>& operands) {
  computation.tensor(computation.stages.back().name()).role = Role::Output;
  validate(computation);
  std::vector<Array> arrays;
  std::vector<void*> arguments;
  for (const Tensor& tensor : computation.arguments()) {
    const Array& array = arrays.emplace_back(tensor.type, tensor.shape);
    for (int64_t i = 0; tensor.role == Role::Input && i < array.size(); ++i) {
      Scalar::from_real(tensor.type, operands.at(arguments.size()).at(static_cast<size_t>(i)))
          .write(array.data(), i);
    }
    arguments.push_back(array.data());
  }
  interpret(computation, arguments);
  Numbers result;
  const Array& output = arrays.back();
  for (int64_t i = 0; i < output.size(); ++i)
    result.push_back(Scalar::read(output.type(), output.data(), i).real());
  return result;
}

auto is_near(const Numbers& expected) { return Pointwise(DoubleNear(1e-5), expected); }

TEST(Convolution, PadsDilatesAndAddsTheBias) {
  const Window window{{.size = 2, .stride = 2, .dilation = 2, .pad_before = 1, .pad_after = 1}};
  EXPECT_THAT(evaluate(convolution(f32({1, 1, 5}), f32({1, 1, 2}), f32({1}), window, 1),
                       {{1, 2, 3, 4, 5}, {10, 1}, {100}}),
              ElementsAre(102, 124, 140));
}

TEST(Convolution, EachGroupReadsItsOwnChannels) {
  EXPECT_THAT(evaluate(convolution(f32({1, 4, 1}), f32({2, 2, 1}), std::nullopt, Window(1), 2),
                       {{1, 2, 3, 4}, {1, 10, 1, 10}}),
              ElementsAre(21, 43));
}

TEST(Convolution, ReducesOverTheChannelsLastAndOverNoAxisOfOne) {
  const Computation computation =
      convolution(f32({1, 8, 6, 6}), f32({4, 8, 3, 1}), std::nullopt, {{.size = 3}, {}}, 1);
  ASSERT_EQ(computation.stages.size(), 1);
  EXPECT_EQ(extents_of(computation.stages.front().all_axes()), (Shape{1, 4, 4, 6, 3, 8}));
}

TEST(Convolution, DepthwiseHasNoDivisionAndTestsOnlySidesThatTheWindowCrosses) {
  const Window window{{.size = 3, .stride = 2, .pad_before = 1, .pad_after = 1}};
  const Computation computation = convolution(f32({1, 8, 6}), f32({8, 1, 3}), std::nullopt, window, 8);
  EXPECT_EQ(computation.stages.front().values.front().arg(0).op(), Op::Le);
  EXPECT_EQ(computation.stages.back().all_axes().size(), 4);
  EXPECT_THAT(to_text(computation), Not(HasSubstr("/")));
}

TEST(Pool, PaddingNeverWinsAMaximum) {
  EXPECT_THAT(evaluate(max_pool(f32({1, 1, 3}), {{.size = 2, .stride = 2, .pad_before = 1}}), {{-5, -7, -6}}),
              ElementsAre(-5, -6));
}

TEST(Pool, AnAverageCountsPaddingOnRequestButNeverTheOverhang) {
  const Window window{{.size = 2, .stride = 2, .pad_before = 1, .round_up = true}};
  EXPECT_THAT(evaluate(average_pool(f32({1, 1, 4}), window, false), {{2, 4, 6, 8}}), ElementsAre(2, 5, 8));
  EXPECT_THAT(evaluate(average_pool(f32({1, 1, 4}), window, true), {{2, 4, 6, 8}}), ElementsAre(1, 5, 8));
}

TEST(MatMul, BroadcastsBatchesAndTakesVectors) {
  EXPECT_THAT(evaluate(matmul(f32({2, 1, 2}), f32({1, 2, 2})), {{1, 2, 3, 4}, {1, 0, 10, 1}}),
              ElementsAre(21, 2, 43, 4));
  EXPECT_THAT(evaluate(matmul(f32({2}), f32({2, 2})), {{1, 2}, {1, 0, 10, 1}}), ElementsAre(21, 2));
  EXPECT_THAT(evaluate(matmul(f32({2}), f32({2})), {{1, 2}, {3, 4}}), ElementsAre(11));
  EXPECT_THAT([] { matmul(f32({2, 3}), f32({2, 3})); },
              ThrowsMessage<Error>(HasSubstr("cannot multiply [2, 3] by [2, 3]")));
}

TEST(Normalize, LargeOffsetsCostNoAccuracy) {
  EXPECT_THAT(evaluate(softmax(f32({2}), {0}), {{1e4, 1e4}}), ElementsAre(0.5, 0.5));
  EXPECT_THAT(
      evaluate(normalize(f32({1, 2}), f32({2}), f32({}), {{1}, 0}), {{1e6 - 2, 1e6 + 2}, {1, 3}, {10}}),
      is_near({9, 13}));
}

TEST(Reduce, TakesAnySetOfDimensions) {
  EXPECT_THAT(evaluate(reduce(f32({2, 2, 2}), Statistic::Mean, {0, 2}, false), {{1, 2, 3, 4, 5, 6, 7, 8}}),
              ElementsAre(3.5, 5.5));
  EXPECT_THAT(evaluate(reduce(f32({2}), Statistic::SumOfSquares, {}, true), {{2, 3}}), ElementsAre(4, 9));
  EXPECT_THAT(evaluate(reduce(f32({0}), Statistic::Product, {0}, true), {{}}), ElementsAre(1));
}

TEST(Reduce, PositionsBreakTiesAndPreferNaN) {
  const auto position = [](Extreme extreme, Tie tie, const Numbers& x) {
    return evaluate(position_of(f32({4}), extreme, tie, 0, false), {x}).front();
  };
  EXPECT_EQ(position(Extreme::Largest, Tie::First, {1, 5, 5, 1}), 1);
  EXPECT_EQ(position(Extreme::Largest, Tie::Last, {1, 5, 5, 1}), 2);
  EXPECT_EQ(position(Extreme::Smallest, Tie::Last, {1, 5, 5, 1}), 3);
  EXPECT_EQ(position(Extreme::Smallest, Tie::First, {1, 0, std::numeric_limits<double>::quiet_NaN(), -1}), 2);
}

TEST(Elementwise, ASmallWholePowerIsAProduct) {
  const Expr x = Expr::var("x", DType::F32);
  EXPECT_EQ(power(x, like(x, 3)), x * x * x);
  EXPECT_EQ(power(x, like(x, 2.5)).op(), Op::Pow);
}

TEST(Rearrange, ConcatenationSkipsEmptyParts) {
  EXPECT_THAT(evaluate(concatenate({f32({1}), f32({0}), f32({2}), f32({1})}, 0), {{1}, {}, {2, 3}, {4}}),
              ElementsAre(1, 2, 3, 4));
}

TEST(Rearrange, BordersRepeatTheTensor) {
  const auto extended = [](Border border) {
    return evaluate(extend(f32({3}), border, {3}, {1}), {{1, 2, 3}});
  };
  EXPECT_THAT(extended(Border::Edge), ElementsAre(1, 1, 1, 1, 2, 3, 3));
  EXPECT_THAT(extended(Border::Reflect), ElementsAre(2, 3, 2, 1, 2, 3, 2));
  EXPECT_THAT(extended(Border::Wrap), ElementsAre(1, 2, 3, 1, 2, 3, 1));
}

TEST(Gather, WrapsNegativeIndicesOnce) {
  const Computation computation = gather(f32({3}), {DType::I32, {2}}, 0);
  EXPECT_THAT(evaluate(computation, {{7, 8, 9}, {-3, 2}}), ElementsAre(7, 9));
  EXPECT_THAT([&] { evaluate(computation, {{7, 8, 9}, {-4, 2}}); }, ThrowsMessage<Error>(HasSubstr("index")));
}

}  // namespace
}  // namespace lw::ops
