#include <gtest/gtest.h>

#include <set>

#include "compiler/codegen/kernel_check.h"
#include "compiler/codegen/random_computation.h"
#include "compiler/codegen/random_schedule.h"
#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

constexpr int kCasesPerGroup = 50;

class RandomSchedules : public ::testing::TestWithParam<int> {};

// `--gtest_random_seed=N` draws other cases, for a longer hunt.
TEST_P(RandomSchedules, GiveTheInterpretersValues) {
  const int64_t first = (int64_t{GTEST_FLAG_GET(random_seed)} << 16) + (int64_t{GetParam()} * kCasesPerGroup);
  for (int64_t seed = first; seed < first + kCasesPerGroup; ++seed) {
    Dice dice(seed);
    const Computation computation = random_computation(dice);
    const Schedule schedule = random_schedule(computation, dice);
    // Through text, as the measuring worker gets them.
    const std::string text = to_text(computation);
    ASSERT_EQ(to_text(lang::parse_computation(text)), text) << "seed " << seed;
    ASSERT_TRUE(matches_interpreter(text, to_text(schedule), {.checks_unrolled_code = true}))
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Groups, RandomSchedules, ::testing::Range(0, 8));

TEST(RandomSchedule, DrawsEveryKindOfStep) {
  std::set<size_t> kinds;
  for (int seed = 0; seed < 8 * kCasesPerGroup && kinds.size() < std::variant_size_v<Step>; ++seed) {
    Dice dice(seed);
    const Computation computation = random_computation(dice);
    for (const Step& step : random_schedule(computation, dice)) kinds.insert(step.index());
    for (const Step& step : random_gpu_schedule(computation, dice)) kinds.insert(step.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Step>);
}

}  // namespace
}  // namespace lw::testing
