#include "session/tuning/roofs.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "compiler/ir/contraction.h"
#include "compiler/target/caches.h"
#include "session/engine/compiler.h"
#include "session/model/kernel_file.h"
#include "support/base/stopwatch.h"

namespace lw::tuning {
namespace {

constexpr double kSecondsForEachRoof = 0.2;
constexpr double kLeastDepth = 16;
constexpr int kLeastRuns = 3;
constexpr int kChunksPerThread = 8;
constexpr int64_t kLeastBytes = int64_t{64} << 20;
constexpr int64_t kMostBytes = int64_t{512} << 20;

/// A tile of accumulators that fills the registers, fed again and again from the first-level cache.
constexpr std::string_view kMultiplyAdds = R"(
input A: f32[64, {rows}]
input B: f32[64, {columns}]
output C[chunk < {chunks}, i < {rows}, j < {columns}] = sum(again < 1024, k < 64) A[k, i] * B[k, j]

schedule:
reorder C.chunk, C.again, C.k, C.i, C.j
unroll C.i
vectorize C.j
parallel C.chunk
)";

/// Each chunk reads four streams, since one alone leaves the memory idle while it waits.
constexpr std::string_view kSum = R"(
input A: f32[{chunks}, 4, {rows}, 16]
output S[chunk < {chunks}, stream < 4, j < 16] = sum(k < {rows}) A[chunk, stream, k, j]

schedule:
reorder S.chunk, S.k, S.stream, S.j
unroll S.stream
vectorize S.j
parallel S.chunk
)";
constexpr int64_t kSumRowBytes = sizeof(float) * 4 * 16;

/// In billions a second. It takes the fastest run, since whatever disturbs a run only slows it.
double flop_rate(engine::Compiler& compiler, const std::string& text) {
  const std::unique_ptr<model::Model> model = model::open_kernel_text({.text = text}, {});
  model::ModelPlan plan = model->plan({}, {}, graph::PlanMode::Optimised);
  const Computation computation = plan.plan.tasks.front().task.variants.front();
  engine::Choices choices{
      engine::Choice{.schedule = plan.sketch.value_or(Sketch{.space = autotune::Space()}).fill({})}};
  engine::Runner runner(compiler.compile(std::move(plan), std::move(choices)));

  std::vector<Array> arrays;
  for (const Tensor& argument : computation.arguments()) {
    if (argument.role != Role::Input) continue;
    Array& array = arrays.emplace_back(argument.type, argument.shape);
    std::fill_n(array.data<float>(), argument.footprint(), 1.0F);
  }
  std::vector<const Array*> inputs(arrays.size());
  std::ranges::transform(arrays, inputs.begin(), [](const Array& array) { return &array; });
  const std::vector<Array> outputs = runner.bind(inputs);

  double fastest = std::numeric_limits<double>::infinity();
  const Stopwatch all;
  for (int runs = 0; runs < kLeastRuns || all.seconds() < kSecondsForEachRoof; ++runs) {
    const Stopwatch one;
    runner.run();
    fastest = std::min(fastest, one.seconds());
  }
  return 1e-9 * computation.flops() / fastest;
}

}  // namespace

double seconds_at_roof(const Task& task, bool has_cold_weights, const Roofs& roofs) {
  double least_flops = std::numeric_limits<double>::infinity();
  for (const Computation& variant : task.variants) {
    double flops = 0;
    for (const Stage& stage : variant.stages) {
      // Winograd's transforms are sums over tables, most of whose terms are never computed.
      const bool is_product = is_bilinear(stage) && is_float(stage.values.front().type()) && has_reuse(stage);
      if (is_product && points_of(reduction_of(stage).axes) >= kLeastDepth)
        flops += 2 * points_of(stage.all_axes());
    }
    least_flops = std::min(least_flops, flops);
  }
  const bool multiplies = std::ranges::any_of(task.variants.front().stages, is_bilinear);
  double bytes = 0;
  for (const Tensor& argument : task.variants.front().arguments()) {
    // A gather reads only a few rows of its table.
    if (has_cold_weights && multiplies && argument.role == Role::Constant)
      bytes += static_cast<double>(std::min(argument.footprint(), element_count(argument.shape)) *
                                   size_of(argument.type));
  }
  return 1e-9 * std::max(least_flops / roofs.gflops, bytes / roofs.gigabytes_per_second);
}

Roofs measure_roofs(const Target& target) {
  Target uncapped = target;
  uncapped.max_scratch_bytes = uncapped.max_code_bytes = std::nullopt;
  engine::Compiler compiler(uncapped);
  const int chunks = kChunksPerThread * target.threads;

  const std::string multiply_adds = fmt::format(kMultiplyAdds, fmt::arg("chunks", chunks),
                                                fmt::arg("rows", target.vector_registers / 2 - 2),
                                                fmt::arg("columns", 2 * target.lanes(sizeof(float))));
  // On an idle machine these threads may fill more of the cache than their share.
  const int64_t cache_bytes = std::max(target.l3_bytes, host_caches().l3_reported_bytes);
  // An odd number of rows keeps the streams in different sets of the caches.
  const int64_t rows = (std::clamp(4 * cache_bytes, kLeastBytes, kMostBytes) / chunks / kSumRowBytes) | 1;
  const std::string sum = fmt::format(kSum, fmt::arg("chunks", chunks), fmt::arg("rows", rows));
  return {.gflops = flop_rate(compiler, multiply_adds),
          // One addition for each element.
          .gigabytes_per_second = flop_rate(compiler, sum) * sizeof(float),
          .bytes_read = chunks * rows * kSumRowBytes};
}

}  // namespace lw::tuning
