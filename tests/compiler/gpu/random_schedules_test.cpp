#include <gtest/gtest.h>

#include "compiler/codegen/random_computation.h"
#include "compiler/codegen/random_recurrence.h"
#include "compiler/codegen/random_schedule.h"
#include "compiler/gpu/on_gpu.h"
#include "compiler/ir/printer.h"
#include "compiler/rules/derive.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

constexpr int kCasesPerGroup = 20;

class RandomGpuSchedules : public ::testing::TestWithParam<int> {};

// `--gtest_random_seed=N` draws other cases, for a longer hunt.
TEST_P(RandomGpuSchedules, GiveTheInterpretersValues) {
  const int64_t first = (int64_t{GTEST_FLAG_GET(random_seed)} << 16) + (int64_t{GetParam()} * kCasesPerGroup);
  CheckOptions options = on_gpu();
  for (int64_t seed = first; seed < first + kCasesPerGroup; ++seed) {
    Dice dice(seed);
    const Computation computation =
        seed % 5 == 4 ? lang::parse_computation(random_recurrence(dice)) : random_computation(dice);
    const Schedule schedule = random_gpu_schedule(computation, dice);
    options.checks_gpu_bounds = seed % 2 == 0;
    const ::testing::AssertionResult result =
        matches_interpreter(to_text(computation), to_text(schedule), options);
    const bool is_over_a_limit =
        std::string_view(result.message()).find(" would need ") != std::string_view::npos;
    ASSERT_TRUE(result || is_over_a_limit) << "seed " << seed << ": " << result.message();
  }
}

TEST_P(RandomGpuSchedules, RecurrencesAreRightByDefault) {
  constexpr int kCases = 5;
  const int64_t first = (int64_t{GTEST_FLAG_GET(random_seed)} << 16) + (int64_t{GetParam()} * kCases);
  for (int64_t seed = first; seed < first + kCases; ++seed) {
    Dice dice(seed);
    const Computation computation = lang::parse_computation(random_recurrence(dice));
    EXPECT_TRUE(
        matches_interpreter(computation, rules::default_schedule(computation, on_gpu().target), on_gpu()))
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Groups, RandomGpuSchedules, ::testing::Range(0, 4));

}  // namespace
}  // namespace lw::testing
