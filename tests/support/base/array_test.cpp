#include "support/base/array.h"

#include <gtest/gtest.h>

#include "support/base/error_text.h"

namespace lw::inline base {
namespace {

TEST(Array, WrapsOnlyWhatCanHoldItsElements) {
  EXPECT_EQ(error_text([] { return Array(DType::F32, {2, -1}, allocate(8)); }),
            "the shape [2, -1] has a negative extent");
  EXPECT_EQ(error_text([] { return Array(DType::F32, {2}, nullptr); }),
            "an array of shape [2] cannot wrap null");
  EXPECT_EQ(Array(DType::F32, {2, 0}, nullptr).size(), 0);
}

}  // namespace
}  // namespace lw::inline base
