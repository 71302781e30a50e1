#include "tuner/measure/local_measurer.h"

#include <gmock/gmock.h>

#include "compiler/target/target.h"
#include "support/base/error.h"

namespace lw::measure {
namespace {

using enum Measurement::Verdict;
using testing::ElementsAre;
using testing::HasSubstr;

/// A kernel that maps A to B.
std::string kernel(const std::string& value, const std::string& declarations = "input A: f32[64]") {
  return declarations + "\noutput B[i < 64] = " + value + "\n";
}

/// Copies A, thousands of times more slowly than it need.
std::string slow_copy() { return kernel("max(k < 5000) A[i]"); }

auto is(Measurement::Verdict verdict, const std::string& failure = "") {
  return testing::AllOf(testing::Field(&Measurement::failure, HasSubstr(failure)),
                        testing::Field(&Measurement::verdict, verdict));
}

Batch batch_of(std::vector<std::string> variants, std::vector<Candidate> candidates,
               Candidate incumbent = {}) {
  return {{std::move(variants), find_target().isa, 2}, std::move(incumbent), std::move(candidates)};
}

std::vector<Measurement> measure(Measurer& measurer, const Batch& batch) {
  measurer.submit(batch);
  std::vector<Measurement> results;
  while (results.size() < batch.candidates.size()) {
    if (auto result = measurer.next(std::chrono::seconds(1))) results.push_back(*result);
  }
  return results;
}

std::vector<Measurement> measure(const Batch& batch, TimeLimits limits = {}) {
  LocalMeasurer measurer(FAULTY_WORKER, limits);
  return measure(measurer, batch);
}

TEST(LocalMeasurer, AWinnerBecomesTheIncumbentOfItsBatch) {
  const auto results =
      measure(batch_of({slow_copy(), kernel("A[i]"), kernel("max(k < 200) A[i]")}, {{0}, {1}, {2}}));
  ASSERT_THAT(results, ElementsAre(is(NotFaster), is(Faster), is(NotFaster)));
  EXPECT_EQ(results[0].seconds, results[0].incumbent_seconds);
  EXPECT_LT(results[1].seconds, results[1].incumbent_seconds);
}

TEST(LocalMeasurer, ACrashCostsOneTrial) {
  const std::string wild_read = kernel("A[i]", "input A: f32[64] strides [8000000000]");
  EXPECT_THAT(measure(batch_of({slow_copy(), wild_read, kernel("A[i]")}, {{0, "inline crash"}, {1}, {2}})),
              ElementsAre(is(Crashed, "crashed while compiling: Aborted"),
                          is(Crashed, "crashed while running"), is(Faster)));
}

TEST(LocalMeasurer, AKernelThatLosesTheDeviceCostsOneTrial) {
  setenv("LD_LIBRARY_PATH", MOCK_CUDA, 1);
  const auto threads = [](int count) {
    return Candidate{0, fmt::format("split B.i by {} into o, i\nbind_threads i", count)};
  };
  Batch batch = batch_of({kernel("A[i]")}, {threads(8), threads(13), threads(16)});
  batch.problem.isa = "cuda";
  const std::vector<Measurement> results = measure(batch);
  unsetenv("LD_LIBRARY_PATH");
  ASSERT_THAT(results, ElementsAre(is(NotFaster), is(Crashed, "CUDA_ERROR_ILLEGAL_ADDRESS"), is(NotFaster)));
  EXPECT_NEAR(results.back().seconds, 1e-3, 1e-9);
}

TEST(LocalMeasurer, AGpusCandidatesAreCheckedAndTimed) {
  Batch batch = batch_of({slow_copy(), kernel("A[i] + 1"), kernel("A[i]")},
                         {{1, "bind_threads B.i"}, {2, "parallel B.i"}, {2, "bind_threads B.i"}});
  batch.problem.isa = "opencl";
  EXPECT_THAT(measure(batch), ElementsAre(is(Wrong), is(Refused, "that is for a CPU"),
                                          testing::Property(&Measurement::timed, true)));
}

TEST(LocalMeasurer, ACrashAmongSeveralCompilationsFindsItsCause) {
  EXPECT_THAT(
      measure(batch_of({slow_copy(), kernel("A[i]")},
                       {{1}, {0, "vectorize B.nowhere"}, {0, "inline crash"}, {0}, {1, "inline crash"}})),
      ElementsAre(is(Faster), is(Refused), is(Crashed), is(NotFaster), is(Crashed)));
}

TEST(LocalMeasurer, ACandidateWithinACapBeatsAFasterIncumbentThatIsNot) {
  const std::string staged = kernel("T[i]", "input A: f32[64]\nT[i < 65536] = A[i % 64]");
  Batch batch = batch_of({staged, slow_copy()}, {{0, "split T.i by 2 into a, b"}, {1}});
  batch.problem.max_scratch_bytes = 1024;
  EXPECT_THAT(measure(batch),
              ElementsAre(is(Refused, "of scratch memory, over the cap of 1024"), is(Faster)));
  batch.problem.max_code_bytes = 1;
  EXPECT_THAT(measure(batch).back(), is(Refused, "of code, over the cap of 1"));
}

TEST(LocalMeasurer, ALongReductionHasAReferenceToo) {
  const std::string inputs = "input A: f32[3, 2000]\ninput W: f32[2000, 701]\n";
  const auto product = [&](const std::string& term) {
    return inputs + "output B[n < 1, i < 3, j < 701] = sum(k < 2000) " + term;
  };
  EXPECT_THAT(
      measure(batch_of({product("A[i, k] * W[k, j]"), product("A[i, k] * W[k, min(j, 699)]")}, {{1}})),
      ElementsAre(is(Wrong, "element 700 of B")));
}

TEST(LocalMeasurer, AHangCostsOneTrial) {
  EXPECT_THAT(measure(batch_of({slow_copy(), kernel("max(k < 10000000000) A[i]"), kernel("A[i]")},
                               {{0, "inline hang"}, {1}, {2}}),
                      {.compile_seconds = 3, .run_seconds = 1}),
              ElementsAre(is(TimedOut, "timed out after 3.0 s while compiling"),
                          is(TimedOut, "while running"), is(Faster)));
}

TEST(LocalMeasurer, AFastButWrongCandidateNeverWins) {
  const std::string last_is_off = kernel("select(i < 63, A[i], A[i] + 0.001)");
  const std::string skips_last = "input A: f32[64]\noutput B[i < 63] = A[i]";
  EXPECT_THAT(
      measure(batch_of({slow_copy(), last_is_off, skips_last, kernel("A[i] * 1.00001")}, {{1}, {2}, {3}})),
      ElementsAre(is(Wrong, "wrong answer: element 63 of B is"), is(Wrong, "element 63 of B"), is(Faster)));
}

TEST(LocalMeasurer, AnIllegalScheduleIsRefused) {
  EXPECT_THAT(measure(batch_of({slow_copy()}, {{0, "vectorize B.nowhere"}})),
              ElementsAre(is(Refused, "B.nowhere")));
}

TEST(LocalMeasurer, DoesNotBlameACandidateForTheIncumbent) {
  EXPECT_THAT(measure(batch_of({slow_copy()}, {{0}}, {0, "inline crash"})),
              ElementsAre(is(Unmeasurable, "crashed while compiling the incumbent")));
  // These two agree with each other, but not with the first variant.
  EXPECT_THAT(measure(batch_of({kernel("-A[i]"), slow_copy(), kernel("A[i]")}, {{2}}, {1})),
              ElementsAre(is(Unmeasurable, "the incumbent differs from the unscheduled computation")));
}

TEST(LocalMeasurer, TheInterpreterChecksTheReference) {
  EXPECT_THAT(
      measure(batch_of({"input A: f32[64]\noutput Miscompiled[i < 64] = max(k < 5000) A[i]", kernel("-A[i]")},
                       {{1}})),
      ElementsAre(is(Unmeasurable, "differs from the interpreter")));
}

TEST(LocalMeasurer, FindsDataThatMakesTheCheckTell) {
  // With negative data both would be NaN throughout, and so agree.
  EXPECT_THAT(measure(batch_of({kernel("sum(k < 64) sqrt(A[k])"), kernel("sum(k < 64) log(A[k])")}, {{1}})),
              ElementsAre(is(Wrong)));
  const std::string inputs = "input A: f32[8]\ninput I: i64[64]";
  EXPECT_THAT(measure(batch_of(
                  {kernel("max(k < 5000) A[checked(I[i] + 7, 8)]", inputs), kernel("A[7]", inputs)}, {{1}})),
              ElementsAre(is(Faster)));
}

TEST(LocalMeasurer, TimesWithColdWeights) {
  Batch batch = batch_of(
      {kernel("max(k < 5000) A[i]", "const A: f32[64]"), kernel("A[i]", "const A: f32[64]")}, {{0}, {1}});
  batch.problem.cold_weights = true;
  for (const Measurement& result : measure(batch)) EXPECT_TRUE(result.timed()) << result.failure;
}

TEST(LocalMeasurer, CancellingLeavesItReadyForMore) {
  LocalMeasurer measurer(FAULTY_WORKER);
  measurer.submit(batch_of({slow_copy()}, {{0, "inline hang"}, {0, "inline crash"}}));
  EXPECT_FALSE(measurer.next(std::chrono::milliseconds(50)));
  measurer.cancel();
  EXPECT_THAT(measure(measurer, batch_of({slow_copy()}, {{0}})), ElementsAre(is(NotFaster)));
}

}  // namespace
}  // namespace lw::measure
