#include <gtest/gtest.h>

#include "compiler/codegen/docs.h"
#include "compiler/codegen/kernel_check.h"

namespace lw::testing {
namespace {

TEST(Docs, TheExampleScheduleRuns) {
  const std::vector<std::string> blocks = code_blocks(LOOPWRIGHT_DOCS "/reference/schedules.md");
  ASSERT_GE(blocks.size(), 2);
  EXPECT_TRUE(matches_interpreter(blocks[0], blocks[1]));
}

}  // namespace
}  // namespace lw::testing
