// Takes every operator's import, and the graph's passes, under the sanitizers. The Python tests check the
// values that the same cases give.

#include <gtest/gtest.h>

#include <filesystem>

#include "frontend/onnx/plan_model.h"

namespace lw::importer {
namespace {

TEST(NodeCases, MostArePlannedAndTheRestAreRefused) {
  int planned = 0;
  int refused = 0;
  for (const auto& file : std::filesystem::directory_iterator(NODE_CASES)) {
    SCOPED_TRACE(file.path());
    try {
      const OnnxModel model(file.path());
      plan_model(model, 3);
      ++planned;
      plan_model(model, open_size(0, 1, 8, 3));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(planned, 3000);
  EXPECT_GT(planned, refused);
}

}  // namespace
}  // namespace lw::importer
