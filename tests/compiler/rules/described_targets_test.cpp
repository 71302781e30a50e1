#include <gmock/gmock.h>

#include <algorithm>
#include <limits>

#include "compiler/ir/printer.h"
#include "compiler/lower/lower.h"
#include "compiler/rules/derive.h"
#include "compiler/rules/targets.h"
#include "compiler/rules/variant_choice.h"
#include "frontend/lang/parse.h"
#include "frontend/ops/variants.h"
#include "support/base/arithmetic.h"

namespace lw::rules {
namespace {

const Target kLargeAvx512{
    .isa = "avx512", .vector_bytes = 64, .vector_registers = 32, .l2_bytes = 1 << 20, .threads = 2};
const Target kNeon{
    .isa = "neon", .vector_bytes = 16, .vector_registers = 32, .fma_in_flight = 16, .threads = 2};

struct Layer {
  std::string name;
  std::string text;
  /// Whether its tiles can reuse both operands, which is what more accumulators are for.
  bool is_product = true;
};

void PrintTo(const Layer& layer, std::ostream* stream) {
  *stream << layer.name;
}  // NOLINT(readability-identifier-naming)

std::string dense(int rows, int columns, int depth) {
  return fmt::format(R"(size M = {}, N = {}, K = {}
input A: f32[M, K]
const B: f32[K, N]
output C[i < M, j < N] = sum(k < K) A[i, k] * B[k, j])",
                     rows, columns, depth);
}

struct Convolution {
  int side;
  int channels;
  int filters;
  int window = 3;
  int stride = 1;
  int groups = 1;
};

/// Padded and channels-last, with a ReLU.
std::string text_of(const Convolution& layer) {
  const std::string channel = layer.groups == 1                ? "c"
                              : layer.groups == layer.channels ? "f"
                                                               : "f / (F / G) * K + c";
  return fmt::format(R"(size S = {}, C = {}, F = {}, R = {}, T = {}, G = {}, K = {}
input X: f32[S, S, C]
const W: f32[F, K, R, R]
P[y < S + R - 1, x < S + R - 1, c < C] =
  select(y >= R / 2 && y < S + R / 2 && x >= R / 2 && x < S + R / 2, X[y - R / 2, x - R / 2, c], 0)
Z[y < S / T, x < S / T, f < F] = sum(r < R, s < R, c < K) P[T * y + r, T * x + s, {}] * W[f, c, r, s]
output Y[y < S / T, x < S / T, f < F] = max(Z[y, x, f], 0))",
                     layer.side, layer.channels, layer.filters, layer.window, layer.stride, layer.groups,
                     layer.channels / layer.groups, channel);
}

std::vector<Layer> typical_layers() {
  return {{"Projection", dense(128, 768, 768)},
          {"FeedForward", dense(128, 768, 3072)},
          {"EarlyPointwise", dense(56 * 56, 256, 64)},
          {"LatePointwise", dense(7 * 7, 512, 2048)},
          {"Stem", text_of({.side = 224, .channels = 3, .filters = 64, .window = 7, .stride = 2})},
          {"EarlyWindow", text_of({.side = 56, .channels = 64, .filters = 64})},
          {"MiddleWindow", text_of({.side = 14, .channels = 256, .filters = 256})},
          {"LateWindow", text_of({.side = 7, .channels = 512, .filters = 512})},
          {"Strided", text_of({.side = 28, .channels = 128, .filters = 256, .stride = 2})},
          {"Grouped", text_of({.side = 28, .channels = 256, .filters = 256, .groups = 32}), false},
          {"Depthwise", text_of({.side = 112, .channels = 96, .filters = 96, .groups = 96}), false}};
}

lower::Program untuned(const Layer& layer, const Target& target) {
  const Task task = ops::with_variants(with_canonical_names(lang::parse_computation(layer.text)));
  const Computation& computation = task.variants[default_variant(task, target)];
  return lower::lower(computation, default_schedule(computation, target), target);
}

/// The vectors of the largest tile of accumulators.
int64_t accumulators(const lower::Program& program, const lower::Body& body, const Target& target) {
  int64_t most = 0;
  lower::visit(body, [&](const lower::Stmt& stmt) {
    const auto* tile = stmt.as<lower::Allocate>();
    if (tile == nullptr || !tile->is_register_tile) return;
    most = std::max(most, ceil_div(program.buffer(tile->buffer).bytes(), target.vector_bytes));
  });
  return most;
}

/// 1 unless it is a parallel loop.
int64_t chunks_of(const lower::Stmt& stmt) {
  const auto* loop = stmt.as<lower::For>();
  if (loop == nullptr || loop->kind != LoopKind::Parallel) return 1;
  const int64_t extent = loop->end.as_integer().value_or(0) - loop->begin.as_integer().value_or(0);
  return extent * (loop->body.size() == 1 ? chunks_of(loop->body.front()) : 1);
}

/// The chunks of each parallel loop that holds a largest tile, and a 1 for such a tile outside any. Padding
/// and transforms are left out: they may be too short to be worth a chunk for each core.
void collect_chunks(const lower::Program& program, const lower::Body& body, const Target& target,
                    std::vector<int64_t>& chunks) {
  const int64_t largest = accumulators(program, program.run, target);
  for (const lower::Stmt& stmt : body) {
    if (accumulators(program, {stmt}, target) < largest) continue;
    const auto* tile = stmt.as<lower::Allocate>();
    if (chunks_of(stmt) > 1 || (tile != nullptr && tile->is_register_tile)) {
      chunks.push_back(chunks_of(stmt));
    } else {
      for (const lower::Body* inner : lower::bodies_of(stmt)) collect_chunks(program, *inner, target, chunks);
    }
  }
}

class DescribedTargets : public ::testing::TestWithParam<Layer> {};

TEST_P(DescribedTargets, TilesUseThirtyTwoRegistersAndNoMore) {
  for (const Target& target : {kLargeAvx512, kNeon}) {
    const lower::Program program = untuned(GetParam(), target);
    const int64_t used = accumulators(program, program.run, target);
    EXPECT_LE(used, target.vector_registers - 2) << target.isa;
    EXPECT_GE(used, GetParam().is_product ? kAvx2.vector_registers : target.fma_in_flight) << target.isa;
  }
}

TEST_P(DescribedTargets, ThirtyTwoCoresAreBusyForTwoThirdsOfTheTime) {
  constexpr int kCores = 32;
  for (Target target : {kAvx2, kLargeAvx512, kNeon}) {
    target.threads = kCores;
    const lower::Program program = untuned(GetParam(), target);
    std::vector<int64_t> loops;
    collect_chunks(program, program.run, target, loops);
    ASSERT_FALSE(loops.empty());
    for (const int64_t chunks : loops) {
      const int64_t turns = ceil_div(chunks, kCores) * kCores;
      EXPECT_GT(3 * chunks, 2 * turns) << target.isa << ": " << chunks << " chunks leave cores idle";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Layers, DescribedTargets, ::testing::ValuesIn(typical_layers()),
                         [](const auto& layer) { return layer.param.name; });

}  // namespace
}  // namespace lw::rules
