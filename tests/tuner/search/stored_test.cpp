#include "tuner/search/stored.h"

#include <gtest/gtest.h>

namespace lw::search {
namespace {

TEST(StoredText, IsMigratedToOneOrderOfTerms) {
  const auto reading = [](const std::string& index) {
    return migrated_text("input x0: f32[64]\noutput y0[i0 < 8, i1 < 8, i2 < 8] = x0[" + index + "]\n");
  };
  EXPECT_EQ(reading("i1 / 4 * 2 + i2 / 4 + i0 / 4 * 4"), reading("i2 / 4 + i0 / 4 * 4 + i1 / 4 * 2"));
  EXPECT_NE(reading("i1 / 4 * 2 + i2 / 4"), reading("i2 / 4 * 2 + i1 / 4"));
}

}  // namespace
}  // namespace lw::search
