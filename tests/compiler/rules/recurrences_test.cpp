#include <gmock/gmock.h>

#include "compiler/codegen/kernel_check.h"
#include "compiler/codegen/random_recurrence.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/targets.h"
#include "frontend/lang/parse.h"

namespace lw::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kJacobi = R"(input A: f64[N, N]
U[t <= 40, i < N, j < N]: f64 = select(t == 0 || i == 0 || i == N - 1 || j == 0 || j == N - 1, A[i, j],
    0.25 * (U[t - 1, i, j - 1] + U[t - 1, i, j + 1] + U[t - 1, i - 1, j] + U[t - 1, i + 1, j]))
output R[i < N, j < N] = U[40, i, j])";
constexpr std::string_view kFloyd = R"(input A: i32[N, N]
D[k <= N, i < N, j < N]: i32 = select(k == 0, A[i, j], min(D[k - 1, i, j], D[k - 1, i, k - 1] + D[k - 1, k - 1, j]))
output R[i < N, j < N] = D[N, i, j])";
constexpr std::string_view kElimination = R"(input A: i32[N, N]
W[s < N, i < N, j < N]: i32 = select(s == 0, A[i, j], select(i < s || j < s - 1, W[s - 1, i, j],
    select(j < s, W[s - 1, i, j] + W[s - 1, s - 1, s - 1], W[s - 1, i, j] - W[s, i, s - 1] * W[s - 1, s - 1, j])))
output R[i < N, j < N] = W[N - 1, i, j])";
constexpr std::string_view kScan = R"(input X: i32[N, 40]
input C: i32[N, 16]
H[t < N, d < 40, n < 16]: i32 = select(t == 0, 0, H[t - 1, d, n]) * C[t, n] + X[t, d]
output Y[t < N, d < 40] = sum(n < 16) H[t, d, n] * C[t, n])";
constexpr std::string_view kBiquads = R"(input X: i32[19, N]
F[c < 19, t < N]: i32 = X[c, t] + select(t >= 1, F[c, t - 1], 0) - select(t >= 2, 3 * F[c, t - 2], 0)
output Y[c < 19, t < N] = F[c, t] + select(t >= 1, F[c, t - 1], 0))";
constexpr std::string_view kCholesky = R"(input A: i32[N, N]
output L[i < N, j <= i]: i32 = A[i, j] - (sum(k < j) L[i, k] * L[j, k]) + select(j < i, L[j, j], 0))";
constexpr std::string_view kNussinov = R"(input Q: i32[N]
output T[i < N, i < j < N]: i32 = Q[i] + Q[j] + max(i <= k < j) T[i, k] - T[k + 1, j])";
constexpr std::string_view kBackSubstitution = R"(input U: i32[N, N]
output X[i < N]: i32 = U[i, i] - sum(i < k < N) U[i, k] * X[k])";
constexpr std::string_view kAlignment = R"(input A: i32[N]
D[i < N, j < N]: i32 = select(i == 0 || j == 0, i32(i + j), min(min(D[i - 1, j], D[i, j - 1]) + 1, D[i - 1, j - 1] + A[i] * A[j]))
output R[] = D[N - 1, N - 1])";
constexpr std::string_view kSeidel = R"(input A: i32[N, N]
U[t < 9, i < N, j < N]: i32 = select(t == 0 || i == 0 || i == N - 1 || j == 0 || j == N - 1, A[i, j],
    U[t, i - 1, j + 1] + U[t, i, j - 1] - U[t - 1, i, j + 1] + U[t - 1, i + 1, j - 1])
output R[i < N, j < N] = U[8, i, j])";
constexpr std::string_view kSparse = R"(input P: i32[N + 1]
input V: f32[9]
input X: f32[5, 20]
output Y[i < N, j < 20] = sum(abs(P[i]) <= k < abs(P[i]) + abs(P[i + 1])) V[k] * X[checked(abs(P[k]), 5), j])";

constexpr std::string_view kGramSchmidt = R"(input A: i32[N, N]
C[j < N, k < j]: i32 = sum(i < N) Q[k, i] * A[i, j]
output Q[j < N, i < N]: i32 = A[i, j] - sum(k < j) C[j, k] * Q[k, i])";
constexpr std::string_view kSumsInSteps = R"(input X: i32[N]
R[t < 12, i < N]: i32 = select(t > 0, R[t - 1, i], 0) + select(i > 0, S[t, i - 1], 1)
S[t < 12, i < N]: i32 = R[t, i] + sum(k < i) S[t, k] * X[k]
output O[i < N] = R[11, i])";

Computation at_size(std::string_view text, int size) {
  return lang::parse_computation(fmt::format("size N = {}\n{}", size, text));
}

std::string default_steps(std::string_view text, int size) {
  return to_text(rules::default_schedule(at_size(text, size), kAvx2));
}

size_t scratch_bytes(std::string_view text, int size) {
  const Computation computation = at_size(text, size);
  return lower::lower(computation, rules::default_schedule(computation, kAvx2), kAvx2)
      .signature.workspace_bytes(2);
}

/// On which small kernels are worth threads and tiles.
Target eager_host() {
  Target target = find_target("host", 2);
  target.costs.fork = 2;
  target.l1_bytes = 512;
  target.l2_bytes = 4096;
  target.l3_bytes = 8192;
  return target;
}

::testing::AssertionResult points_are_right(const Computation& computation, int samples,
                                            const Target& target) {
  std::mt19937_64 random(computation.tensors.size());
  const rules::DerivedSketch derived = rules::derive_sketches(computation, target).front();
  for (int n = 0; n <= (derived.sketch.space.size() > 1 ? samples : 0); ++n) {
    const Schedule schedule =
        derived.sketch.fill(n == 0 ? derived.suggested : derived.sketch.space.sample(random));
    if (auto result = matches_interpreter(computation, schedule, {.absolute_error = 1e-12, .target = target});
        !result)
      return result;
  }
  return ::testing::AssertionSuccess();
}

TEST(Recurrences, AreRightAtPointsOfTheirSpaces) {
  for (const std::string_view text : {kJacobi, kFloyd, kElimination, kScan, kBiquads, kCholesky, kNussinov,
                                      kAlignment, kSeidel, kSparse, kGramSchmidt, kSumsInSteps})
    EXPECT_TRUE(points_are_right(at_size(text, 67), 2, eager_host()));
  EXPECT_TRUE(points_are_right(at_size(kBackSubstitution, 531), 2, eager_host()));
}

TEST(Recurrences, KeepOnlyWhatIsStillNeeded) {
  EXPECT_LT(scratch_bytes(kFloyd, 2800), 1.01 * 2800 * 2800 * 4);
  EXPECT_LT(scratch_bytes(kElimination, 512), 1.01 * 512 * 512 * 4);
  EXPECT_LT(scratch_bytes(kJacobi, 1300), 2.01 * 1300 * 1300 * 8);
  EXPECT_LT(scratch_bytes(kScan, 100'000), 20'000);
  EXPECT_EQ(scratch_bytes(kBiquads, 100'000), 0);
  EXPECT_EQ(scratch_bytes(kCholesky, 1000), 0);
}

TEST(Recurrences, GetVectorsAndThreadsAlongFreeAxes) {
  EXPECT_THAT(default_steps(kFloyd, 300), AllOf(HasSubstr("parallel D.i.chunk"), HasSubstr("vectorize D.j")));
  EXPECT_THAT(default_steps(kScan, 5000),
              AllOf(HasSubstr("merge H.t into Y.t"), HasSubstr("parallel Y.d.piece")));
  EXPECT_THAT(default_steps(kBiquads, 5000),
              AllOf(HasSubstr("vectorize F.c"), HasSubstr("layout F as 1, 0")));
  EXPECT_THAT(default_steps(kSparse, 5000),
              AllOf(HasSubstr("parallel Y.i.chunk"), HasSubstr("vectorize Y.j.lane")));
}

TEST(Recurrences, AreSkewedAsFarAsTheirDependencesAsk) {
  EXPECT_THAT(default_steps(kJacobi, 3000),
              AllOf(HasSubstr("skew U.i by 1 along U.t"), HasSubstr("parallel U.t.tile")));
  EXPECT_THAT(default_steps(kElimination, 300),
              AllOf(Not(HasSubstr("along W.s\n")), HasSubstr("parallel W.s.tile")));
  EXPECT_THAT(default_steps(kSeidel, 500),
              AllOf(HasSubstr("skew U.j by 1 along U.i.jam"), HasSubstr("unroll U.i.jam")));
  EXPECT_THAT(default_steps(kNussinov, 300),
              AllOf(HasSubstr("precompute T.max0 at T.j.tile"), HasSubstr("parallel T.i.tile.block")));
}

class RandomRecurrences : public ::testing::TestWithParam<int> {};

// `--gtest_random_seed=N` draws other cases, for a longer hunt.
TEST_P(RandomRecurrences, AreRightAtPointsOfTheirSpaces) {
  constexpr int kCases = 20;
  const int64_t first = (int64_t{GTEST_FLAG_GET(random_seed)} << 16) + (int64_t{GetParam()} * kCases);
  for (int64_t seed = first; seed < first + kCases; ++seed) {
    Dice dice(seed);
    const std::string text = random_recurrence(dice);
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, text));
    EXPECT_NO_THROW(EXPECT_TRUE(points_are_right(lang::parse_computation(text), 1,
                                                 seed % 4 == 0 ? find_target("host", 2) : eager_host())));
  }
}

INSTANTIATE_TEST_SUITE_P(Groups, RandomRecurrences, ::testing::Range(0, 4));

}  // namespace
}  // namespace lw::testing
