#include "tuner/cost/features.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/codegen/random_computation.h"
#include "compiler/codegen/random_schedule.h"
#include "compiler/schedule/replay.h"
#include "frontend/lang/parse.h"
#include "tuner/cost/sketch_features.h"

namespace lw::cost {
namespace {

const Target kTarget{.vector_bytes = 32, .vector_registers = 16, .fma_in_flight = 8, .threads = 2};

const std::string kProduct = R"(
input A: f32[100, 256]
const B: f32[256, 48]
C[i < 100, j < 48] = sum(k < 256) A[i, k] * B[k, j]
output D[i < 100, j < 48] = max(C[i, j], 0)
)";

std::string tiled(int rows, int columns) {
  return fmt::format(R"(inline C
split D.i by {} into io, ii
split D.j by {} into jo, ji
reorder io, jo, D.k, ii, ji
unroll ii
vectorize ji
)",
                     rows, columns);
}

const std::string kPanels = "cache_read B in D as P\nlayout P as 1, 0\npack P dim 1 by 16\n";

class Program {
 public:
  Program(const std::string& kernel, const std::string& schedule, bool cold_weights = false,
          const Target& target = kTarget)
      : features_(extract_features(replay(lang::parse_computation(kernel), lang::parse_schedule(schedule)),
                                   target, cold_weights)) {}

  [[nodiscard]] size_t statements() const { return features_.statements(); }
  [[nodiscard]] double plain(std::string_view name, size_t statement = 0) const {
    const auto column = std::ranges::find(feature_names(), name);
    if (column == feature_names().end()) throw std::out_of_range(std::string(name));
    return features_.rows.at((statement * feature_names().size()) + (column - feature_names().begin()));
  }
  /// Undoes the logarithm.
  [[nodiscard]] double size(std::string_view name, size_t statement = 0) const {
    return std::exp2(plain(name, statement)) - 1;
  }

 private:
  Features features_;
};

::testing::AssertionResult is_close(double value, double expected) {
  if (std::abs(value - expected) <= 1e-5 * std::max(expected, 1.0)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << value << " is not " << expected;
}

TEST(Features, StartWithAnsorsAndHaveDistinctNames) {
  const std::span<const std::string> names = feature_names();
  EXPECT_EQ(std::ranges::find(names, "tile.statements") - names.begin(), 164);
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), names.size());
}

TEST(Features, CountOperationsAndBytes) {
  const Program program(kProduct, tiled(6, 16));
  EXPECT_TRUE(is_close(program.size("float.multiply_adds"), 100 * 48 * 256));
  EXPECT_EQ(program.size("float.multiplies"), 0);
  EXPECT_TRUE(is_close(program.size("float.compares"), 100 * 48));
  EXPECT_TRUE(is_close(program.size("vector.innermost"), 16));
  EXPECT_EQ(program.plain("vector.inner_spatial"), 1);
  EXPECT_EQ(program.plain("parallel.none"), 1);
  // A, then B, then D.
  EXPECT_TRUE(is_close(program.size("buffer0.unique_bytes"), 100 * 256 * 4));
  EXPECT_TRUE(is_close(program.size("buffer0.reuse_count"), 16));
  EXPECT_TRUE(is_close(program.size("buffer0.stride"), 256));
  EXPECT_TRUE(is_close(program.size("buffer1.unique_lines"), 256 * 3));
  EXPECT_TRUE(is_close(program.size("buffer1.reuse_count"), 6));
  EXPECT_EQ(program.plain("buffer2.update"), 1);
  EXPECT_EQ(program.plain("buffer3.bytes"), 0);
}

TEST(Features, DescribeTheRegisterTile) {
  const Program fits(kProduct, tiled(6, 16));
  EXPECT_TRUE(is_close(fits.size("tile.register_pressure"), 15.0 / 16));
  EXPECT_TRUE(is_close(fits.size("tile.sums_in_flight"), 12.0 / 8));
  EXPECT_TRUE(is_close(fits.size("tile.steps_per_sum"), 256));
  EXPECT_EQ(fits.size("tile.spilled"), 0);
  EXPECT_TRUE(is_close(Program(kProduct, tiled(5, 16)).size("tile.loads_per_instruction"), 7.0 / 10));

  const Program spills(kProduct, tiled(10, 16));
  EXPECT_TRUE(is_close(spills.size("tile.spilled"), 7));
  EXPECT_LT(spills.plain("tile.efficiency"), fits.plain("tile.efficiency"));
  // Two sums keep a quarter of the multiply-adds in flight.
  EXPECT_LT(Program(kProduct, tiled(2, 8)).plain("tile.efficiency"), 0.25);
}

TEST(Features, CountAMatrixInstructionOnceForAllItsTerms) {
  const std::string kernel = R"(
input A: u8[96, 256]
const B: i8[256, 48]
output C[i < 96, j < 48] = sum(k < 256) i32(A[i, k]) * i32(B[k, j])
)";
  const std::string schedule = R"(split C.i by 6 into io, ii
split C.j by 16 into jo, ji
split C.k by 4 into ko, ki
reorder io, jo, ko, ki, ii, ji
unroll ii
vectorize ji
tensorize ki with vpdpbusd
)";
  Target target = kTarget;
  target.isa = "avx2";
  const Program plain(kernel, schedule, false, target);
  target.features = {"avxvnni"};
  const Program tensorized(kernel, schedule, false, target);
  EXPECT_EQ(plain.size("tile.terms_per_instruction"), 0);
  EXPECT_TRUE(is_close(tensorized.size("tile.terms_per_instruction"), 4));
  EXPECT_TRUE(is_close(tensorized.size("tile.statements"), 12));
  EXPECT_TRUE(is_close(tensorized.size("tile.loads_per_instruction"), 8.0 / 12));
  EXPECT_GT(tensorized.plain("tile.efficiency"), 4 * plain.plain("tile.efficiency"));
  EXPECT_LE(tensorized.plain("tile.efficiency"), 1);
}

TEST(Features, CountOneUpdateForEachTermOfAScatter) {
  const std::string kernel = R"(
input I: i64[1000]
output H[b < 64] = sum(k < 1000) select(b == I[k], 1.0, 0.0)
)";
  EXPECT_TRUE(is_close(Program(kernel, "").size("nest.iterations"), 64000));
  EXPECT_TRUE(is_close(Program(kernel, "reorder H.k, H.b\n").size("nest.iterations"), 1000));
}

TEST(Features, SeeWhetherARecurrenceHasVectors) {
  const std::string kernel = R"(
input X: f32[8, 512]
output P[t < 8, i < 512]: f32 = select(t >= 1, P[t - 1, i], 0) + X[t, i]
)";
  EXPECT_EQ(Program(kernel, "").plain("order.scalar_recurrence"), 1);
  const Program vectorised(kernel, "vectorize P.i\n");
  EXPECT_EQ(vectorised.plain("order.recurrent"), 1);
  EXPECT_EQ(vectorised.plain("order.scalar_recurrence"), 0);
  EXPECT_EQ(vectorised.plain("order.long_vector"), 1);
  EXPECT_EQ(Program(kProduct, tiled(6, 16)).plain("order.recurrent"), 0);
}

TEST(Features, SeeRemaindersAndIdleLanes) {
  const Program program(kProduct, tiled(6, 12));
  EXPECT_TRUE(is_close(program.plain("tile.fill"), 100.0 / 102));
  EXPECT_TRUE(is_close(program.plain("tile.edge_share"), 1.0 / 17));
  EXPECT_TRUE(is_close(program.plain("tile.edge_fill"), 4.0 / 6));
  EXPECT_TRUE(is_close(program.plain("tile.lane_use"), 12.0 / 16));
  EXPECT_TRUE(is_close(program.size("tile.recomputation"), 1));
}

TEST(Features, SeeGathers) {
  const std::string transposition = "input A: f32[8, 8]\noutput B[i < 8, j < 8] = A[j, i]";
  EXPECT_TRUE(is_close(Program(transposition, "vectorize B.j").size("tile.gathers_per_instruction"), 8));
  EXPECT_EQ(Program(kProduct, tiled(6, 16)).size("tile.gathers_per_instruction"), 0);
}

TEST(Features, SeeHowChunksFallOnThreads) {
  const auto balance = [](const std::string& steps) {
    return Program(kProduct, steps).plain("threads.balance");
  };
  EXPECT_EQ(balance("inline C"), 0.5);
  EXPECT_EQ(balance("inline C\nparallel D.i"), 1);
  // Chunks of 80 and 20; then of 40, 40 and 20.
  EXPECT_TRUE(is_close(balance("inline C\nsplit D.i by 80 into o, i\nparallel o"), 50.0 / 80));
  EXPECT_TRUE(is_close(balance("inline C\nsplit D.i by 40 into o, i\nparallel o"), 50.0 / 60));
}

TEST(Features, CountTrafficByWhatFits) {
  // B's 48 KiB pass through the first-level cache for each of 20 rows of tiles, and stay in the second.
  const Program program(kProduct, tiled(5, 16));
  const double points = 100 * 48 * 256;
  EXPECT_TRUE(is_close(program.size("l1.constant_traffic_per_point"), 64 * 20 * 49152 / points));
  EXPECT_TRUE(is_close(program.size("l2.constant_traffic_per_point"), 64 * 49152 / points));
  EXPECT_EQ(program.size("l3.traffic_per_point"), 0);
  EXPECT_TRUE(
      is_close(Program(kProduct, tiled(5, 16), true).size("l3.traffic_per_point"), 64 * 49152 / points));
}

TEST(Features, LeaveOutLoadTimeStagesButSeeTheirPanels) {
  const Program program(kProduct, tiled(6, 16) + kPanels + "prefetch P at jo", true);
  EXPECT_EQ(program.statements(), 1U);
  EXPECT_EQ(program.plain("memory.panels"), 1);
  EXPECT_TRUE(is_close(program.size("buffer1.unique_lines"), 256 * 3));
  EXPECT_TRUE(is_close(program.size("memory.prefetch_span"), 3));
  EXPECT_GT(program.size("memory.cold_per_point"), 0);
  EXPECT_EQ(program.size("memory.unfetched_cold_per_point"), 0);
}

TEST(Features, SeeRecomputationAndScratch) {
  const Program program("input X: f32[66]\nP[i < 66] = exp(X[i])\noutput Y[i < 64] = P[i] + P[i + 2]",
                        "split Y.i by 4 into o, i\ncompute P at o");
  ASSERT_EQ(program.statements(), 2U);
  EXPECT_TRUE(is_close(program.size("tile.recomputation"), 16.0 * 6 / 66));
  EXPECT_TRUE(is_close(program.size("memory.scratch_bytes"), 6 * 4));
  EXPECT_TRUE(is_close(program.size("allocation.outer_iterations"), 16));
  EXPECT_TRUE(is_close(program.plain("program.own_share", 0) + program.plain("program.own_share", 1), 1));
}

TEST(Features, EmptyStagesAreNoStatements) {
  EXPECT_EQ(Program("input X: f32[0]\noutput Y[i < 0] = X[i]", "").statements(), 0U);
}

TEST(Features, AreFiniteForAnyLegalTree) {
  for (int seed = 0; seed < 150; ++seed) {
    testing::Dice dice(seed);
    const Computation computation = testing::random_computation(dice);
    const LoopTree tree = replay(computation, testing::random_schedule(computation, dice));
    const std::vector<float> rows = extract_features(tree, kTarget, seed % 2 == 0).rows;
    ASSERT_EQ(rows.size() % feature_names().size(), 0U);
    for (size_t i = 0; i < rows.size(); ++i) {
      ASSERT_TRUE(rows[i] > -1e-6 && rows[i] < 90)
          << "seed " << seed << ": " << feature_names()[i % feature_names().size()] << " is " << rows[i];
    }
  }
}

TEST(SketchFeatures, MatchThoseOfEachScheduleAndSkipTheRefused) {
  const lang::KernelSource source = lang::parse_kernel(kProduct + R"(schedule:
hole rows in {0, 1, 2, 3, 4, 5, 6, 7}
hole wrong in {0, 1}
inline C
split D.j by 16 into jo, ji
split D.i by rows into io, ii
reorder io, jo, D.k, ii, ji
parallel D.k when wrong == 1
)",
                                                       "test");
  const Sketch sketch = source.schedule.value_or(Sketch{.space = autotune::Space()});
  std::vector<autotune::Point> points;
  points.reserve(48);
  for (int64_t i = 0; i < 48; ++i) points.push_back({i % 8, i / 8 % 2});
  const std::vector<std::optional<Features>> all =
      features_of(source.computation, sketch, points, kTarget, false);
  ASSERT_EQ(all.size(), points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    ASSERT_EQ(all[i].has_value(), points[i][0] > 0 && points[i][1] == 0) << i;
    if (!all[i]) continue;
    EXPECT_EQ(all[i].value_or(Features{}).rows,
              extract_features(replay(source.computation, sketch.fill(points[i])), kTarget, false).rows);
  }
}

}  // namespace
}  // namespace lw::cost
