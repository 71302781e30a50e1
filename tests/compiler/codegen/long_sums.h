#pragma once

#include <array>
#include <random>

#include "compiler/codegen/kernel_check.h"
#include "compiler/rules/derive.h"
#include "frontend/lang/parse.h"

namespace lw::testing {

struct LongSum {
  const char* name;
  const char* text;
  double tolerance;
};

/// In one f32 accumulator, each of these misses its tolerance.
inline constexpr auto kLongSums = std::to_array<LongSum>({
    {"All", "input X: f32[301, 299]\noutput S[] = sum(y < 301, x < 299) X[y, x]", 1e-6},
    {"Columns", "input X: f32[3001, 19]\noutput S[c < 19] = sum(r < 3001) X[r, c]", 1e-6},
    {"Squares",
     "input X: f32[3, 20011]\ninput M: f32[3]\n"
     "output V[i < 3] = sum(k < 20011) (X[i, k] + M[i]) * (X[i, k] + M[i])",
     1e-6},
    {"Window",
     "input X: f32[15, 15, 8]\noutput S[y < 3, x < 3, c < 8] = sum(r < 13, s < 13) X[y + r, x + s, c]", 1e-6},
    {"Scatter",
     "input U: f32[5000]\ninput I: i64[5000]\noutput H[b < 3] = sum(k < 5000) select(b == I[k], U[k], 0)",
     1e-6},
    {"Product",
     "input A: f32[2, 20011]\nconst B: f32[20011, 4]\noutput C[i < 2, j < 4] = sum(k < 20011) A[i, k] * B[k, "
     "j]",
     1e-4},
    {"Halves", "input X: f16[2, 9001]\noutput S[i < 2] = sum(k < 9001) X[i, k]", 1e-3},
});

// NOLINTNEXTLINE(readability-identifier-naming)
inline void PrintTo(const LongSum& sum, std::ostream* stream) { *stream << sum.name; }

/// With no schedule, with the default one, and at a random point of each sketch.
inline void expect_digits_kept(const LongSum& sum, CheckOptions options) {
  // Equal terms round the same way each time, so their errors add up.
  options.fill = [](const Tensor& input, int64_t) { return Scalar::from_real(input.type, 0.1); };
  options.relative_error = sum.tolerance;
  const Computation computation = lang::parse_computation(sum.text);
  std::vector<Schedule> schedules{{}, rules::default_schedule(computation, options.target)};
  std::mt19937_64 random(static_cast<unsigned>(GTEST_FLAG_GET(random_seed)));
  for (const rules::DerivedSketch& derived : rules::derive_sketches(computation, options.target))
    schedules.push_back(derived.sketch.fill(derived.sketch.space.sample(random)));
  for (const Schedule& schedule : schedules) EXPECT_TRUE(matches_interpreter(computation, schedule, options));
}

}  // namespace lw::testing
