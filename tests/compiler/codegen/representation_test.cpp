#include <gmock/gmock.h>

#include "compiler/codegen/cpu/kernel.h"
#include "compiler/codegen/guarded_buffer.h"
#include "compiler/codegen/kernel_check.h"
#include "compiler/lower/lower.h"
#include "frontend/lang/parse.h"
#include "support/base/error_text.h"

namespace lw::testing {
namespace {

using namespace lw::codegen;

using ::testing::HasSubstr;

lower::Program lowered(std::string_view computation, std::string_view schedule) {
  return lower::lower(lang::parse_computation(computation), lang::parse_schedule(schedule), find_target());
}

TEST(Representation, ASkewedRecurrenceRunsInFoldedStorage) {
  constexpr std::string_view kSweeps =
      "input X: i32[53]\n"
      "U[t < 37, i < 53]: i32 = select(t >= 1 && i >= 1 && i < 52, (U[t, i - 1] + 2 * U[t - 1, i] - U[t - 1, "
      "i + 1]) % 101, X[i])\n"
      "output Y[i < 53] = U[36, i]";
  // Tiles on one anti-diagonal are independent, so each wavefront of them is a parallel loop.
  constexpr std::string_view kWavefronts =
      "skew U.i by 1 along U.t\nsplit U.t by 4 into to, ti\nsplit U.i by 7 into io, ii\nreorder to, io, ti, "
      "ii\n"
      "skew io by 1 along to\nreorder io, to\nparallel to\nfold U dim 0 to 2";
  EXPECT_TRUE(matches_interpreter(kSweeps, kWavefronts));
  const lower::Program program = lowered(kSweeps, kWavefronts);
  EXPECT_EQ(program.buffer("U").elements, 2 * 53);
  EXPECT_THAT(lower::to_text(program), HasSubstr("parallel to in max("));
}

TEST(Representation, ATupleReductionFindsTheFirstMaximum) {
  constexpr std::string_view kArgmax =
      "input X: f32[29, 23]\n"
      "best, at[j < 23] = reduce(k < 29) (X[k, j], k) from (-inf, 0) with (a, p), (b, q) => (select(a < b, "
      "b, a), select(a < b, q, p))\n"
      "output Y[j < 23] = f32(at[j]) * 10 + best[j]";
  constexpr std::string_view kTiled =
      "inline best\nsplit Y.j by 8 into a, b\nsplit Y.k by 3 into c, d\nreorder a, c, d, b\nunroll "
      "d\nvectorize b\nparallel a";
  EXPECT_TRUE(matches_interpreter(kArgmax, kTiled));
  EXPECT_THAT(lower::to_text(lowered(kArgmax, kTiled)),
              HasSubstr("Y.%tile0[%lane], Y.%tile1[%lane] = select("));
}

TEST(Representation, EmptyExtentsRun) {
  EXPECT_TRUE(matches_interpreter("input X: f32[3, 0]\noutput S[i < 3] = max(k < 0) X[i, k]",
                                  "split S.k by 8 into a, b\nvectorize b"));
  EXPECT_TRUE(
      matches_interpreter("input X: f32[3, 0]\noutput Y[i < 3, j < 0] = X[i, j]", "parallel Y.i, Y.j"));
}

TEST(Kernel, AnIndexFromDataIsChecked) {
  constexpr std::string_view kGather =
      "input T: f32[4]\ninput I: i64[9]\noutput Y[i < 9] = select(i != 2, T[checked(I[i], 4)], 0)";
  for (const char* schedule : {"", "vectorize Y.i"}) {
    const Kernel kernel(lowered(kGather, schedule), find_target());
    const std::shared_ptr<void> table = guarded_buffer(4 * sizeof(float), Edge::End);
    std::vector<int64_t> indices{0, 1, 99, 3, 0, 1, 2, 3, 0};
    std::vector<float> result(9);
    const auto run = [&] {
      kernel.run(std::vector<void*>{table.get(), indices.data(), result.data()}, nullptr, nullptr);
    };
    EXPECT_EQ(error_text(run), "(no error)");
    indices[5] = 4;
    EXPECT_EQ(error_text(run), "the index 4 is out of range for a dimension of 4");
  }
}

TEST(KernelDeathTest, TheGuardPagesCatchAStrayAccess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Kernel kernel(lowered("output Y[i < 9] = 1.0", ""), find_target());
  const std::shared_ptr<void> too_small = guarded_buffer(8 * sizeof(float), Edge::End);
  EXPECT_DEATH(kernel.run(std::vector<void*>{too_small.get()}, nullptr, nullptr), "");
}

}  // namespace
}  // namespace lw::testing
