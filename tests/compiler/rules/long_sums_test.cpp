#include "compiler/codegen/long_sums.h"

namespace lw::testing {
namespace {

using namespace lw::rules;

using LongSums = ::testing::TestWithParam<LongSum>;

TEST_P(LongSums, KeepTheirDigitsInEverySketch) { expect_digits_kept(GetParam(), {}); }

INSTANTIATE_TEST_SUITE_P(Kernels, LongSums, ::testing::ValuesIn(kLongSums),
                         ::testing::PrintToStringParamName());

// Whole numbers are exact in any order, so a term that a run drops or repeats shows.
TEST(Runs, TakeEachTermOnceWhateverTheLoopsAreLike) {
  constexpr std::string_view kProduct =
      "input A: f32[3, 3301]\ninput B: f32[3301, 9]\nP[i < 3, k < 3301] = A[i, k] + 1\n"
      "output C[i < 3, j < 9] = sum(k < 3301) P[i, k] * B[k, j]";
  for (const char* schedule : {
           "reorder C.k, C.i, C.j",
           "reorder C.k, C.i, C.j\nunroll C.i\nvectorize C.j\ncompute P at C.k",
           "peel C.k first 3 last 1700",
           "split C.k by 1700 into ko, ki\nreorder ko, C.i, C.j, ki\ncache_write C",
           "split C.k by 2 into ko, ki\nvectorize ki",
           "split C.k by 1100 into ko, ki\nunroll ko",
       })
    EXPECT_TRUE(matches_interpreter(kProduct, schedule));
}

}  // namespace
}  // namespace lw::testing
