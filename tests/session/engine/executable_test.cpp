#include <array>
#include <limits>

#include "frontend/lang/parse.h"
#include "session/engine/compare.h"
#include "session/engine/compiler.h"
#include "session/engine/fixtures.h"
#include "session/engine/shape_cache.h"
#include "session/engine/verify.h"

namespace lw::engine {
namespace {

using Space = graph::Operand::Space;
using testing::Each;

/// A chain of nodes n0, n1, ..., each of which maps four floats X to `expression`.
model::ModelPlan chain(const std::vector<std::string>& expressions) {
  model::ModelPlan model{.outputs = {{"y", DType::F32, {4}}}};
  graph::Operand last{Space::Input};
  for (size_t i = 0; i < expressions.size(); ++i) {
    const std::string name = fmt::format("n{}", i);
    const graph::Operand result = i + 1 == expressions.size() ? graph::Operand{Space::Output}
                                                              : graph::Operand{Space::Arena, 0, i % 2 * 64};
    model.plan.tasks.push_back(
        {{{lang::parse_computation("input X: f32[4]\noutput Y[i < 4] = " + expressions[i])}}, name, 1});
    model.plan.calls.push_back({i, {name}, {last, result}, name});
    last = result;
  }
  model.plan.arena_bytes = 128;
  return model;
}

loopwright::VerifyResult verified(const std::vector<std::string>& actual,
                                  const std::vector<std::string>& plain) {
  const Target target = find_target("host", 2);
  const Array x = array_of({4}, {1, 2, 3, 4});
  return verify(Compiler(target).compile(chain(actual), Choices(actual.size())), chain(plain), target,
                std::array{&x})
      .result;
}

TEST(Verify, NamesTheFirstNodeThatDiffers) {
  const std::vector<std::string> plain{"X[i] + 1", "X[i] * 2", "X[3 - i]", "-X[i]"};
  const auto close = verified({"X[i] + 1", "X[i] * 2.0002", "X[3 - i]", "-X[i]"}, plain);
  EXPECT_FALSE(close.first_difference);
  EXPECT_NEAR(close.error, 1e-4, 1e-6);

  const auto wrong = verified({"X[i] + 1", "X[i] * 2.2", "X[3 - i]", "-X[i]"}, plain);
  EXPECT_EQ(wrong.first_difference, "n1");
  EXPECT_NEAR(wrong.error, 0.1, 1e-6);
  EXPECT_EQ(verified({"X[i] + 1", "X[i] * 2", "X[3 - i] + nan", "-X[i]"}, plain).first_difference, "n2");
}

TEST(Verify, SpecialValuesAgreeOnlyWithThemselves) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const Array expected = array_of({3}, {kInfinity, kNan, 4});
  EXPECT_EQ(relative_error(array_of({3}, {kInfinity, kNan, 5}), expected), 0.25);
  EXPECT_EQ(relative_error(array_of({3}, {-kInfinity, kNan, 4}), expected), kInfinity);
  EXPECT_EQ(relative_error(array_of({3}, {kInfinity, 0, 4}), expected), kInfinity);
  EXPECT_EQ(relative_error(Array(DType::F32, {3}), Array(DType::F32, {3})), 0);
}

/// Multiplies each of `rows` rows by twice `weights`. The doubling reads only a constant, so it is prepared.
std::shared_ptr<const Executable> scale_rows(Compiler& compiler, int64_t rows, const Array& weights) {
  const Computation computation = lang::parse_computation(R"(size M = 1, N = 1
input X: f32[M, N]
const W: f32[N]
Twice[j < N] = W[j] * 2
output Y[i < M, j < N] = X[i, j] * Twice[j])",
                                                          "rows", {{"M", rows}, {"N", weights.size()}});
  const graph::Plan plan{
      .tasks = {{{{computation}}, "rows", 1}},
      .calls = {{.task = 0, .operands = {{Space::Input}, {Space::Constant}, {Space::Output}}}},
      .constants = {weights}};
  return compiler.compile({plan, {{"y", DType::F32, {rows, weights.size()}}}}, {Choice{}});
}

Array filled(Shape shape, float value) {
  const std::vector<float> values(static_cast<size_t>(element_count(shape)), value);
  return array_of(std::move(shape), values);
}

TEST(PreparedConstants, AreSharedBetweenShapes) {
  Compiler compiler(find_target("host", 2));
  const Array weights = filled({20000}, 3);
  auto first = scale_rows(compiler, 1, weights);
  const auto second = scale_rows(compiler, 2, weights);
  ASSERT_NE(first->prepared.at(0), nullptr);
  EXPECT_EQ(first->prepared.at(0), second->prepared.at(0));
  EXPECT_NE(first->prepared.at(0), scale_rows(compiler, 1, filled({20000}, 4))->prepared.at(0));

  first.reset();
  const Array x = filled({2, 20000}, 1);
  EXPECT_THAT(values_of(SharedExecutable(second).run(std::array{&x}).at(0)), Each(6));
}

TEST(PreparedConstants, SmallOnesAreToldByTheirContents) {
  Compiler compiler(find_target("host", 1));
  const auto first = scale_rows(compiler, 1, filled({8}, 3));
  EXPECT_EQ(first->prepared.at(0), scale_rows(compiler, 2, filled({8}, 3))->prepared.at(0));
  EXPECT_NE(first->prepared.at(0), scale_rows(compiler, 2, filled({8}, 4))->prepared.at(0));
}

class ShapeCacheTest : public testing::Test {
 protected:
  /// Whether the shape had to be compiled.
  bool compiles(size_t size, size_t arena_bytes = 0) {
    const ShapeKey key = model::key_of(std::vector<Shape>{{static_cast<int64_t>(size)}});
    if (cache_.find(key)) return false;
    cache_.add(key, compiler_.compile({.plan = {.arena_bytes = arena_bytes}}, {}));
    return true;
  }

 private:
  Compiler compiler_{find_target("host", 1)};
  ShapeCache cache_;
};

TEST_F(ShapeCacheTest, DropsTheShapeThatWasUsedLongestAgo) {
  for (size_t size = 0; size < ShapeCache::kMaxEntries; ++size) EXPECT_TRUE(compiles(size));
  EXPECT_FALSE(compiles(0));
  EXPECT_TRUE(compiles(ShapeCache::kMaxEntries));
  EXPECT_FALSE(compiles(0));
  EXPECT_TRUE(compiles(1));
}

TEST_F(ShapeCacheTest, BoundsTheMemoryOfOlderShapes) {
  for (size_t size = 0; size < 3; ++size) EXPECT_TRUE(compiles(size, ShapeCache::kMaxScratchBytes / 3 * 2));
  EXPECT_FALSE(compiles(1));
  EXPECT_TRUE(compiles(0));
}

}  // namespace
}  // namespace lw::engine
