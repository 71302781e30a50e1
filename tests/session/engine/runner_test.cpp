#include "session/engine/runner.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <new>

#include "frontend/lang/parse.h"
#include "session/engine/compiler.h"
#include "session/engine/fixtures.h"

namespace {

std::atomic<int64_t> allocations = 0;

}  // namespace

// These count for the whole test program.
void* operator new(std::size_t bytes, const std::nothrow_t& /*unused*/) noexcept {
  ++allocations;
  return std::malloc(std::max<std::size_t>(bytes, 1));
}
void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace lw::engine {
namespace {

using Space = graph::Operand::Space;
using testing::Each;
using testing::ElementsAre;

constexpr int64_t kSide = 128;
constexpr size_t kMatrixBytes = kSide * kSide * sizeof(float);

Array matrix_of(float value) { return array_of({kSide, kSide}, std::vector<float>(kSide * kSide, value)); }

/// Each layer is a parallel product with packed weights, and doubles a matrix whose elements are all equal.
Runner doubling_layers(size_t layers) {
  const Computation product =
      lang::parse_computation(kMatmul, "layer", {{"M", kSide}, {"N", kSide}, {"K", kSide}});
  graph::Plan plan{.tasks = {{{{product}}, "layer", static_cast<int>(layers)}},
                   .constants = {matrix_of(2.0F / kSide)},
                   .arena_bytes = 2 * kMatrixBytes};
  graph::Operand last{Space::Input};
  for (size_t i = 0; i < layers; ++i) {
    const graph::Operand result = i + 1 == layers ? graph::Operand{Space::Output}
                                                  : graph::Operand{Space::Arena, 0, i % 2 * kMatrixBytes};
    plan.calls.push_back({.task = 0, .operands = {last, {Space::Constant}, result}});
    last = result;
  }
  const model::ModelPlan model{plan, {{"y", DType::F32, {kSide, kSide}}}};
  return Runner(Compiler(find_target("host", 2)).compile(model, Choices(1)));
}

TEST(Runner, ARunAllocatesNothing) {
  Runner runner = doubling_layers(5);
  const Array x = matrix_of(1);
  const std::vector<Array> outputs = runner.bind(std::array{&x});
  const int64_t before = allocations;
  ASSERT_GT(before, 0);
  runner.run();
  EXPECT_EQ(allocations, before);
  EXPECT_THAT(values_of(outputs.at(0)), Each(32));
}

TEST(Runner, BindingAgainAllocatesOnlyTheOutputsHandles) {
  Runner runner = doubling_layers(20);
  const Array x = matrix_of(1);
  const void* first_memory = runner.bind(std::array{&x}).at(0).data();
  const int64_t before = allocations;
  const std::vector<Array> outputs = runner.bind(std::array{&x});
  EXPECT_LE(allocations - before, 2) << "the list and the shape";
  EXPECT_EQ(outputs.at(0).data(), first_memory);
}

TEST(Runner, FollowsItsInputsAndOutputsFromRunToRun) {
  Runner runner = doubling_layers(3);
  std::vector<Array> results;
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    const Array x = matrix_of(value);
    results.push_back(runner.bind(std::array{&x}).at(0));
    runner.run();
  }
  for (size_t i = 0; i < results.size(); ++i) EXPECT_THAT(values_of(results[i]), Each(8 * (i + 1)));
}

TEST(Runner, NamesTheCallThatFailsAndMakesNoMore) {
  const auto task = [](const std::string& name, const std::string& expression) {
    return graph::WeightedTask{
        {{lang::parse_computation("input X: i64[2]\noutput Y[i < 2] = " + expression)}}, name, 1};
  };
  const graph::Plan plan{.tasks = {task("step", "X[i] + 1"), task("look up", "X[checked(X[i], 2)]")},
                         .calls = {{0, {"a"}, {{Space::Input}, {Space::Arena}}},
                                   {1, {"b"}, {{Space::Arena}, {Space::Arena, 0, 64}}},
                                   {0, {"c"}, {{Space::Arena, 0, 64}, {Space::Output}}}},
                         .arena_bytes = 128};
  const model::ModelPlan model{plan, {{.name = "y", .type = DType::I64, .shape = {2}, .has_gaps = true}}};
  Runner runner(Compiler(find_target("host", 1)).compile(model, Choices(2)));

  const Array bad = array_of<int64_t>({2}, {0, 6}, DType::I64);
  const std::vector<Array> untouched = runner.bind(std::array{&bad});
  EXPECT_EQ(error_of([&] { runner.run(); }),
            "in look up (b): the index 7 is out of range for a dimension of 2");
  EXPECT_THAT(values_of<int64_t>(untouched.at(0)), Each(0));

  const Array good = array_of<int64_t>({2}, {0, -1}, DType::I64);
  const std::vector<Array> outputs = runner.bind(std::array{&good});
  runner.run();
  EXPECT_THAT(values_of<int64_t>(outputs.at(0)), ElementsAre(1, 2));
}

}  // namespace
}  // namespace lw::engine
