#include <gtest/gtest.h>

#include <fstream>

#include "codegen/kernel_check.h"

namespace lw::testing {
namespace {

std::vector<std::string> code_blocks(const std::string& page) {
  std::ifstream file(std::string(LOOPWRIGHT_DOCS) + "/" + page);
  std::vector<std::string> blocks;
  bool inside = false;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("```")) {
      inside = !inside;
      if (inside) blocks.emplace_back();
    } else if (inside) {
      blocks.back() += line + "\n";
    }
  }
  return blocks;
}

TEST(Docs, TheExampleScheduleRuns) {
  const std::vector<std::string> blocks = code_blocks("schedules.md");
  ASSERT_GE(blocks.size(), 2);
  EXPECT_TRUE(matches_interpreter(blocks[0], blocks[1]));
}

}  // namespace
}  // namespace lw::testing
