#include <gtest/gtest.h>

#include <set>

#include "compiler/codegen/kernel_check.h"
#include "compiler/codegen/random_computation.h"
#include "compiler/codegen/random_product.h"
#include "compiler/codegen/random_recurrence.h"
#include "compiler/codegen/random_schedule.h"
#include "compiler/codegen/tile_emulator.h"
#include "compiler/ir/printer.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

constexpr int kCasesPerGroup = 50;

Computation draw_computation(Dice& dice, int64_t seed) {
  return seed % 4 == 3 ? lang::parse_computation(random_recurrence(dice)) : random_computation(dice);
}

class RandomSchedules : public ::testing::TestWithParam<int> {};

// `--gtest_random_seed=N` draws other cases, for a longer hunt.
TEST_P(RandomSchedules, GiveTheInterpretersValues) {
  const int64_t first = (int64_t{GTEST_FLAG_GET(random_seed)} << 16) + (int64_t{GetParam()} * kCasesPerGroup);
  for (int64_t seed = first; seed < first + kCasesPerGroup; ++seed) {
    Dice dice(seed);
    const Computation computation = draw_computation(dice, seed);
    const Schedule schedule = random_schedule(computation, dice);
    // Through text, as the measuring worker gets them.
    const std::string text = to_text(computation);
    ASSERT_EQ(to_text(lang::parse_computation(text)), text) << "seed " << seed;
    ASSERT_TRUE(matches_interpreter(text, to_text(schedule), {.checks_unrolled_code = true}))
        << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Groups, RandomSchedules, ::testing::Range(0, 8));

class RandomInstructionSchedules : public ::testing::TestWithParam<std::string_view> {};

// With SSE2 alone, all instructions but one have their plain meaning.
TEST_P(RandomInstructionSchedules, GiveTheInterpretersValues) {
  constexpr int kCases = 6;
  const Instruction& instruction = instruction_named(GetParam());
  std::vector<Target> targets{find_target("host", 2),
                              find_target(find_target().isa == "neon" ? "neon" : "sse2", 2)};
  if (!targets[0].find_instruction(instruction.name)) targets.erase(targets.begin());
  if (const std::optional<Target> emulated = target_with_tiles(); emulated && instruction.has_tiles())
    targets.push_back(*emulated);
  for (int seed = 0; seed < kCases; ++seed) {
    Dice dice((int64_t{GTEST_FLAG_GET(random_seed)} << 16) +
              (100 * (&instruction - instruction_table().data())) + seed);
    const auto [text, schedule] = random_product(instruction, dice);
    for (const Target& target : targets) {
      ASSERT_TRUE(
          matches_interpreter(text, to_text(schedule),
                              {.fill = extreme_operand, .target = target, .checks_unrolled_code = seed == 0}))
          << target.name();
    }
  }
}

std::set<std::string_view> instruction_names() {
  std::set<std::string_view> names;
  for (const Instruction& instruction : instruction_table()) names.insert(instruction.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Table, RandomInstructionSchedules, ::testing::ValuesIn(instruction_names()),
                         [](const auto& name) { return std::string(name.param); });

TEST(RandomSchedule, DrawsEveryKindOfStep) {
  std::set<size_t> kinds;
  Dice first(0);
  for (const Step& step : random_product(instruction_table().front(), first).schedule)
    kinds.insert(step.index());
  for (int seed = 0; seed < 8 * kCasesPerGroup && kinds.size() < std::variant_size_v<Step>; ++seed) {
    Dice dice(seed);
    const Computation computation = draw_computation(dice, seed);
    for (const Step& step : random_schedule(computation, dice)) kinds.insert(step.index());
    for (const Step& step : random_gpu_schedule(computation, dice)) kinds.insert(step.index());
  }
  EXPECT_EQ(kinds.size(), std::variant_size_v<Step>);
}

}  // namespace
}  // namespace lw::testing
