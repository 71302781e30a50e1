#include "search/rules/plain_loops.h"

#include <algorithm>

#include "search/rules/access.h"

namespace lw {
namespace {

// Enough vectors at a time to hide the latency of a reduction's chain.
constexpr int64_t kVectorsInFlight = 4;
// Handing a chunk to another core costs about a tenth of this.
constexpr double kMinChunkCycles = 6000;
// More chunks than threads, so that a delayed thread leaves its share to the others.
constexpr int64_t kChunksPerThread = 4;
// Long kernels get more still: at the end, the other threads idle for up to a chunk.
constexpr double kLongChunkCycles = 1e6;
constexpr double kMaxChunksPerThread = 64;

int64_t extent_of(const Draft& draft, Symbol loop) { return draft.tree().path_to(loop).back()->extent; }

}  // namespace

std::vector<Symbol> vectorize_in_memory_order(Draft& draft, const Stage& stage) {
  const LoopTree& tree = draft.tree();
  const Expr written = written_element(tree, stage);
  const Expr source = largest_load(tree, stage).value_or(written);
  const std::vector<Axis> spatial = in_memory_order(tree, written, stage.axes);
  std::vector<Axis> reduced = reduction_axes(stage);
  const bool any_order = stage.reduction && stage.reduction->combiner.builtin();
  if (any_order) reduced = in_memory_order(tree, source, reduced);

  std::vector<Symbol> outer = loop_names(stage, spatial);
  std::vector<Symbol> inner = loop_names(stage, reduced);
  const int64_t lanes = draft.lanes(stage.values[0].type());
  std::optional<Symbol> vector;
  if (any_order && !reduced.empty() && reduced.back().extent >= lanes &&
      stride_along(tree, source, reduced.back()) == 1) {
    const int64_t vectors = std::min(kVectorsInFlight, reduced.back().extent / lanes);
    const Halves halves = split(draft, inner.back(), vectors * lanes);
    inner.back() = halves.outer;
    vector = halves.inner;
  } else if (!outer.empty() && extent_of(draft, outer.back()) > 1) {
    const bool is_light = operation_cost(stage.values) <= kVectorsInFlight;
    const Halves halves = split(draft, outer.back(), is_light ? kVectorsInFlight * lanes : lanes);
    outer.back() = halves.outer;
    vector = halves.inner;
  }

  std::vector<Symbol> order = outer;
  order.insert(order.end(), inner.begin(), inner.end());
  if (vector) order.push_back(*vector);
  const Path path = tree.find_block(stage.name()).path;
  if (!std::ranges::equal(std::span(path).last(order.size()), order, {}, &Loop::var))
    draft.add(step::Reorder{order});
  if (vector) draft.add(step::Vectorize{*vector});
  return outer;
}

void store_in_order_of(Draft& draft, const Stage& stage, const Expr& load) {
  const std::vector<Axis> wanted = in_memory_order(draft.tree(), load, stage.axes);
  if (vars_of(real_axes(wanted)) == vars_of(real_axes(stage.axes))) return;
  step::Layout layout{stage.name()};
  for (const Axis& axis : wanted)
    layout.order.emplace_back(std::ranges::find(stage.axes, axis.name, &Axis::name) - stage.axes.begin());
  draft.add(layout);
}

int64_t chunks_for(const Target& target, double cycles) {
  const auto affordable = static_cast<int64_t>(std::min(cycles / kMinChunkCycles, 1e9));
  if (target.threads == 1 || affordable < 2) return 1;
  if (affordable < target.threads) return affordable;
  const auto long_chunks =
      static_cast<int64_t>(std::min(cycles / kLongChunkCycles / target.threads, kMaxChunksPerThread));
  return std::min(affordable / target.threads, std::max(kChunksPerThread, long_chunks)) * target.threads;
}

std::vector<Symbol> distribute(Draft& draft, Symbol stage, const std::vector<Symbol>& loops, int64_t chunks) {
  if (chunks == 1 || loops.empty()) return loops;
  step::Parallel parallel;
  size_t last = 0;
  for (; last + 1 < loops.size() && extent_of(draft, loops[last]) < chunks; ++last) {
    chunks = ceil_div(chunks, extent_of(draft, loops[last]));
    parallel.loops.push_back(loops[last]);
  }
  const int64_t extent = extent_of(draft, loops[last]);
  const Expr parts =
      draft.hole(stage.dot("chunks"), ladder(std::min(extent, 4 * chunks)), std::min(extent, chunks));
  const Halves halves = split(draft, loops[last], ceil_div(extent, parts));
  parallel.loops.push_back(halves.outer);
  draft.add(parallel);

  std::vector<Symbol> rest{halves.outer, halves.inner};
  rest.insert(rest.end(), loops.begin() + static_cast<std::ptrdiff_t>(last) + 1, loops.end());
  return rest;
}

}  // namespace lw
