#include <gmock/gmock.h>

#include "compiler/codegen/kernel_check.h"
#include "compiler/codegen/random_computation.h"
#include "compiler/ir/hints.h"
#include "compiler/ir/printer.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/targets.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"
#include "support/base/error.h"

namespace lw::testing {
namespace {

using namespace lw::rules;

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string dense(int depth) {
  return fmt::format(
      "input A: f32[19, {0}]\nconst B: f32[{0}, 24]\nC[i < 19, j < 24] = sum(k < {0}) A[i, k] * B[k, j]\n"
      "output D[i < 19, j < 24] = max(C[i, j], 0)\n",
      depth);
}

void expect_sketches_are_right(const Computation& computation) {
  std::mt19937_64 random(computation.hints.size());
  const CheckOptions options;
  for (const DerivedSketch& derived : derive_sketches(computation, options.target)) {
    const Sketch& sketch = derived.sketch;
    EXPECT_TRUE(matches_interpreter(computation, sketch.fill(derived.suggested), options));
    if (sketch.space.size() > 1) {
      EXPECT_TRUE(matches_interpreter(computation, sketch.fill(sketch.space.sample(random)), options));
    }
  }
}

std::string default_text(const std::string& kernel) {
  return to_text(default_schedule(lang::parse_computation(kernel), kAvx2));
}

void expect_hint_brings(const std::string& kernel, const std::string& hint, const std::string& step) {
  EXPECT_THAT(default_text(kernel), Not(HasSubstr(step)));
  EXPECT_THAT(default_text(kernel + hint), HasSubstr(step));
  expect_sketches_are_right(lang::parse_computation(kernel + hint));
}

TEST(HintedRules, VectorizeChoosesTheAxis) {
  expect_hint_brings(dense(16), "hint C vectorize k", "vectorize D.k");
  expect_hint_brings("input A: f32[19, 24]\noutput B[i < 19, j < 24] = A[i, j]\n", "hint B vectorize i",
                     "vectorize B.i");
}

TEST(HintedRules, UnrollWritesAxesOut) {
  expect_hint_brings(dense(7), "hint C unroll k", "unroll D.k\n");
  expect_hint_brings("input A: f32[2, 3, 24]\noutput T[a < 2, b < 3, c < 24] = A[a, b, c]\n",
                     "hint T unroll a, b", "unroll T.a, T.b");
}

TEST(HintedRules, InlineRecomputesWhatWouldBeStored) {
  expect_hint_brings(
      "input A: f32[24]\nP[j < 24] = A[j] * A[j] + 1\noutput Y[i < 19, j < 24] = P[j] + f32(i)\n",
      "hint P inline", "inline P");
}

TEST(HintedRules, RootKeepsAStageWhole) {
  EXPECT_THAT(default_text(dense(7)), HasSubstr("inline C"));
  const Computation hinted = lang::parse_computation(dense(7) + "hint C root");
  for (const DerivedSketch& derived : derive_sketches(hinted, kAvx2)) {
    EXPECT_THAT(to_text(derived.sketch), Not(HasSubstr("inline C")));
    EXPECT_THAT(to_text(derived.sketch), Not(HasSubstr("compute C at")));
  }
  expect_sketches_are_right(hinted);
}

TEST(HintedRules, FusedStagesKeepToTheirHints) {
  const std::string chain = R"(input X: f32[2, 32, 8]
const W: f32[2, 8, 8]
const B: f32[2, 2]
V[a < 2, r < 32, c < 8] = sum(b < 2) X[b, r, c] * B[a, b]
M[a < 2, r < 32, k < 8] = sum(c < 8) V[a, r, c] * W[a, c, k]
T[a < 2, r < 32, k < 8] = sum(b < 2) M[b, r, k] * B[a, b]
output Y[r < 32, a < 2, k < 8] = T[1 - a, r, k] * 2
)";
  const std::string transforms = "hint V unroll a, b\nhint T unroll a, b\n";
  const auto schedule_with = [&](const std::string& hints) {
    const Computation computation = lang::parse_computation(chain + hints);
    const CheckOptions options;
    const Schedule schedule = default_schedule(computation, options.target);
    EXPECT_TRUE(matches_interpreter(computation, schedule, options)) << hints;
    return to_text(schedule);
  };
  EXPECT_THAT(schedule_with(transforms), AllOf(HasSubstr("compute V at"), HasSubstr("compute M at")));
  EXPECT_THAT(schedule_with(transforms + "hint V root"), Not(HasSubstr("compute V at")));
  EXPECT_THAT(schedule_with(transforms + "hint M vectorize r"), HasSubstr("vectorize M.r"));
  EXPECT_THAT(schedule_with(transforms + "hint T vectorize r"), HasSubstr("vectorize T.r"));
  EXPECT_THAT(schedule_with("hint V unroll r\nhint T unroll a, b"), HasSubstr("unroll V.r"));
  EXPECT_THAT(schedule_with("hint V unroll a, b\nhint T unroll k"), HasSubstr("unroll T.k"));
}

TEST(HintedRules, AReductionAndItsReaderEachKeepTheirHints) {
  const std::string schedule = default_text(dense(16) + "hint C vectorize k\nhint D vectorize i");
  EXPECT_THAT(schedule, HasSubstr("vectorize C.k"));
  EXPECT_THAT(schedule, HasSubstr("vectorize D.i"));
}

TEST(HintedRules, AHintedReductionIsInlinedBeforeItsReaderIs) {
  expect_hint_brings(
      "input A: f32[9, 8]\nS[i < 9] = sum(k < 8) A[i, k]\nE[i < 9] = S[i] + 1\n"
      "output Y[] = max(i < 9) E[i]\n",
      "hint S inline", "inline S");
}

TEST(HintedRules, TilesLeaveRoomForWhatIsUnrolled) {
  std::mt19937_64 random(1);
  for (const std::string& kernel :
       {dense(100) + "hint C unroll k", dense(1024) + "hint C unroll k",
        dense(1024) + "hint C unroll k\nhint C inline\nhint D unroll i",
        std::string(
            "input A: f32[24, 64, 64]\nconst B: f32[64, 64, 16]\n"
            "output C[i < 24, j < 16] = sum(k < 64, l < 64) A[i, k, l] * B[k, l, j]\nhint C unroll l")}) {
    const Computation computation = lang::parse_computation(kernel);
    for (const DerivedSketch& derived : derive_sketches(computation, kAvx2)) {
      const Sketch& sketch = derived.sketch;
      EXPECT_NO_THROW(replay(computation, sketch.fill(derived.suggested))) << kernel;
      for (int n = 0; n < 20 && sketch.space.size() > 1; ++n) {
        EXPECT_NO_THROW(replay(computation, sketch.fill(sketch.space.sample(random)))) << kernel;
      }
    }
  }
}

/// Draws hints, and keeps those that the parser accepts.
Computation with_random_hints(Computation computation, Dice& dice) {
  for (int n = 0; n < 6; ++n) {
    const Stage stage = dice.pick(computation.stages);
    Hint hint{stage.name(), static_cast<Hint::Kind>(dice.between(0, std::ssize(kHintWords) - 1))};
    if (hint.kind == Hint::Kind::Vectorize || hint.kind == Hint::Kind::Unroll) {
      if (stage.all_axes().empty()) continue;
      const Axis axis = dice.pick(stage.all_axes());
      // Longer ones only take longer to compile.
      if (hint.kind == Hint::Kind::Unroll && axis.extent > 5) continue;
      hint.axes.push_back(axis.name);
    }
    try {
      computation = lang::parse_computation(to_text(computation) + to_text(hint));
    } catch (const Error&) {
      continue;
    }
  }
  return computation;
}

TEST(HintedRules, RandomHintsChangeNoValue) {
  const int64_t first = int64_t{GTEST_FLAG_GET(random_seed)} << 16;
  size_t hints = 0;
  for (int64_t seed = first; seed < first + 40; ++seed) {
    Dice dice(seed);
    const Computation computation = with_random_hints(random_computation(dice), dice);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, to_text(computation)));
    hints += computation.hints.size();
    expect_sketches_are_right(with_canonical_names(computation));
  }
  EXPECT_GT(hints, 40);
}

}  // namespace
}  // namespace lw::testing
