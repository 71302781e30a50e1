#include <gtest/gtest.h>

#include <fstream>
#include <string>

#include "frontend/lang/parse.h"

namespace lw::lang {
namespace {

TEST(KernelText, EveryExampleInTheManualParses) {
  std::ifstream manual(LOOPWRIGHT_DOCS "/reference/kernel-text.md");
  int examples = 0;
  for (std::string line; std::getline(manual, line);) {
    if (line != "```lw") continue;
    std::string example;
    while (std::getline(manual, line) && line != "```") example += line + "\n";
    EXPECT_NO_THROW(parse_kernel(example, "manual")) << example;
    ++examples;
  }
  EXPECT_GT(examples, 0);
}

}  // namespace
}  // namespace lw::lang
