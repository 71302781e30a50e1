#include "frontend/ops/view.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/base/error.h"

namespace lw::ops {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// Where each element lies, in row-major order.
Shape addresses(const Shape& shape, const Layout& layout) {
  Shape result{layout.offset};
  for (size_t d = 0; d < shape.size(); ++d) {
    Shape longer;
    for (const int64_t address : result) {
      for (int64_t i = 0; i < shape[d]; ++i) longer.push_back(address + (i * layout.strides[d]));
    }
    result = std::move(longer);
  }
  return result;
}

/// The only strides that could put a tensor's elements at these addresses.
Layout implied_layout(const Shape& shape, const Shape& wanted) {
  Layout layout{wanted.front(), row_major_strides(shape)};
  for (size_t d = 0; d < shape.size(); ++d) {
    layout.strides[d] = shape[d] == 1 ? 0 : wanted[static_cast<size_t>(layout.strides[d])] - wanted.front();
  }
  return layout;
}

RC_GTEST_PROP(View, AReshapeHasALayoutExactlyWhenStridesCanExpressIt, ()) {
  Shape from(*rc::gen::inRange<size_t>(1, 5), 1);
  Shape to(*rc::gen::inRange<size_t>(1, 5), 1);
  for (int factors = 0; factors < 4; ++factors) {
    const auto factor = *rc::gen::inRange<int64_t>(1, 4);
    from[*rc::gen::inRange<size_t>(0, from.size())] *= factor;
    to[*rc::gen::inRange<size_t>(0, to.size())] *= factor;
  }
  Layout source{5, row_major_strides(from)};
  for (int64_t& stride : source.strides) stride *= *rc::gen::element<int64_t>(1, 1, 1, 2, 0);

  const Shape wanted = addresses(from, source);
  const std::optional<Layout> layout = View::reshape(from, to).apply(source);
  RC_ASSERT(layout.has_value() == (addresses(to, implied_layout(to, wanted)) == wanted));
  if (layout) RC_ASSERT(addresses(to, *layout) == wanted);
}

TEST(View, ATransposeAndItsInverseCancel) {
  const View view = View::transpose({2, 3, 4}, {2, 0, 1});
  EXPECT_EQ(view.shape(), (Shape{4, 2, 3}));
  EXPECT_EQ(view.apply({0, {12, 4, 1}}), (Layout{0, {1, 12, 4}}));
  EXPECT_EQ(view.inverse().apply({0, {1, 12, 4}}), (Layout{0, {12, 4, 1}}));
}

TEST(View, ASliceMovesTheOffsetAndScalesTheStrides) {
  const View view = View::slice({4, 10}, {1, 2}, {1, 3}, {2, 3});
  EXPECT_EQ(view.apply({100, {10, 1}}), (Layout{112, {10, 3}}));
  EXPECT_FALSE(view.is_invertible());
}

TEST(View, ABroadcastRepeatsWithAStrideOfZero) {
  EXPECT_EQ(View::broadcast({3, 1}, {2, 3, 4}).apply({0, {1, 1}}), (Layout{0, {0, 1, 0}}));
}

TEST(View, RefusesShapesThatDoNotFit) {
  EXPECT_THAT([] { View::reshape({2, 3}, {5}); },
              ThrowsMessage<Error>(HasSubstr("cannot reshape [2, 3] to [5]")));
  EXPECT_THAT([] { View::broadcast({3}, {1}); },
              ThrowsMessage<Error>(HasSubstr("cannot broadcast [3] to [1]")));
  EXPECT_THAT([] { View::transpose({2, 3}, {0, 0}); }, ThrowsMessage<Error>(HasSubstr("not an order")));
}

}  // namespace
}  // namespace lw::ops
