#include "frontend/ops/split_product.h"

#include <gmock/gmock.h>

#include <cmath>

#include "compiler/codegen/kernel_check.h"
#include "compiler/codegen/tile_emulator.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/variant_choice.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

Task split_task(const std::string& text) {
  return ops::with_variants(with_canonical_names(lang::parse_computation(text)), ops::Splitting::Yes);
}

std::string weighted_rows(int rows, int columns, int depth) {
  return fmt::format(
      "input A: f32[{0}, {2}]\nconst B: f32[{2}, {1}]\noutput C[i < {0}, j < {1}] = sum(k < {2}) A[i, k] * "
      "B[k, j]",
      rows, columns, depth);
}

TEST(SplitProduct, IsTheDefaultForLargeProductsOnAmxAlone) {
  const Target amx = find_any_target("avx512+amx-bf16", 2);
  const Task task = split_task(weighted_rows(128, 3072, 768));
  ASSERT_EQ(rules::default_variant(task, amx), task.variants.size() - 1);
  EXPECT_THAT(to_text(rules::default_schedule(task.variants.back(), amx)),
              ::testing::HasSubstr("with tdpbf16ps"));
  EXPECT_EQ(rules::default_variant(task, find_any_target("avx512", 2)), 0);
  EXPECT_EQ(rules::default_variant(split_task(weighted_rows(2, 3072, 768)), amx), 0);
}

TEST(SplitProduct, RunsOnTiles) {
  const std::optional<Target> target = target_with_tiles();
  if (!target) GTEST_SKIP();
  const auto fractions = [](const Tensor& input, int64_t offset) {
    return Scalar::from_real(input.type, std::sin(static_cast<double>(offset * offset % 1009)));
  };
  for (const std::string& text : {weighted_rows(40, 48, 70), std::string(R"(input X: f32[8, 6, 64]
const W: f32[32, 64]
output Y[y < 8, x < 6, f < 32] = sum(c < 64) X[y, x, c] * W[f, c])")}) {
    const Computation variant = split_task(text).variants.at(1);
    const Schedule schedule = rules::default_schedule(variant, *target);
    EXPECT_THAT(to_text(schedule), ::testing::HasSubstr("with tdpbf16ps"));
    EXPECT_TRUE(matches_interpreter(variant, schedule,
                                    {.fill = fractions, .absolute_error = 2e-4, .target = *target}));
  }
}

}  // namespace
}  // namespace lw::testing
