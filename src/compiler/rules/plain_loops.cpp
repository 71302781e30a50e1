#include "compiler/rules/plain_loops.h"

#include <algorithm>

#include "compiler/rules/access.h"
#include "support/runtime/memory.h"

namespace lw::rules {
namespace {

// Enough vectors at a time to hide the latency of a reduction's chain.
constexpr int64_t kVectorsInFlight = 4;
constexpr int64_t kMaxRun = 64;
int64_t extent_of(const Draft& draft, Symbol loop) { return draft.tree().path_to(loop).back()->extent; }

/// So many consecutive values of an axis belong together.
struct Run {
  Axis axis;
  int64_t length;
};

/// `index` is an axis, or counts through it in runs: `axis % n`, or `axis / d % n`.
std::optional<Run> run_in(const Expr& index, const std::vector<Axis>& axes) {
  Expr counter = index;
  int64_t length = 1;
  for (const Op op : {Op::Mod, Op::Div}) {
    if (counter.op() != op) break;
    length *= counter.arg(1).as_integer().value_or(0);
    counter = Expr(counter.arg(0));
  }
  const auto axis = std::ranges::find(axes, counter, &Axis::var);
  if (axis == axes.end() || length < 1 || length > kMaxRun) return std::nullopt;
  return Run{*axis, counter == index ? axis->extent : length};
}

/// The runs of a stage's axes that an unrolled producer makes all at once. Its tables would not fold if it
/// were computed inside their loops.
std::vector<Run> runs_made_together(const Draft& draft, const Stage& stage) {
  std::vector<Run> runs;
  for (const Expr& load : stage.loads()) {
    if (!draft.has_hint(load.name(), Hint::Kind::Unroll) || draft.has_hint(load.name(), Hint::Kind::Root))
      continue;
    const Stage& producer = draft.tree().find_block(load.name()).block->stage;
    if (producer.name() == stage.name()) continue;
    std::vector<Axis> together = draft.hinted_axes(producer, Hint::Kind::Unroll);
    for (const Run& run : runs_made_together(draft, producer)) together.push_back(run.axis);
    for (size_t d = 0; d < producer.axes.size(); ++d) {
      if (std::ranges::count(together, producer.axes[d].name, &Axis::name) == 0) continue;
      const std::optional<Run> run = run_in(load.arg(d), stage.axes);
      const auto is_same = [&](const Run& known) { return known.axis.name == run->axis.name; };
      if (run && std::ranges::none_of(runs, is_same)) runs.push_back(*run);
    }
  }
  return runs;
}

/// The axis for the vectors, if any, and how many of them suit one step.
std::optional<std::pair<Axis, int64_t>> choose_vectors(const Draft& draft, const Stage& stage,
                                                       const Expr& source, const std::vector<Axis>& spatial,
                                                       const std::vector<Axis>& reduced) {
  const int64_t lanes = draft.lanes(stage.values[0].type());
  const std::vector<Axis> hinted = draft.hinted_axes(stage, Hint::Kind::Vectorize);
  const bool any_order = stage.reduction && stage.reduction->combiner.builtin();
  if (any_order && !reduced.empty()) {
    const Axis& axis = reduced.back();
    const bool is_contiguous = axis.extent >= lanes && stride_along(draft.tree(), source, axis) == 1;
    if (hinted.empty() ? is_contiguous : hinted.front().name == axis.name) {
      return {{axis, std::clamp<int64_t>(axis.extent / lanes, 1, kVectorsInFlight)}};
    }
  }
  if (spatial.empty() || extent_of(draft, loop_name(stage, spatial.back())) <= 1) return std::nullopt;
  // Unrolled rows may lie far apart, so each should at least fill a line of the cache.
  if (draft.has_hint(stage.name(), Hint::Kind::Unroll) || !runs_made_together(draft, stage).empty()) {
    return {{spatial.back(), std::max(1, LW_ALIGNMENT / draft.target().vector_bytes)}};
  }
  const bool is_light = operation_cost(stage.values) <= kVectorsInFlight;
  return {{spatial.back(), is_light ? kVectorsInFlight : 1}};
}

}  // namespace

std::vector<Symbol> vectorize_in_memory_order(Draft& draft, const Stage& stage, Width width) {
  const LoopTree& tree = draft.tree();
  const Expr written = written_element(tree, stage);
  const Expr source = largest_load(tree, stage).value_or(written);
  const std::vector<Axis> vectorized = draft.hinted_axes(stage, Hint::Kind::Vectorize);
  const std::vector<Axis> unrolled = without(draft.hinted_axes(stage, Hint::Kind::Unroll), vectorized);
  const auto is_not_vectorized = [&](const Axis& axis) {
    return std::ranges::count(vectorized, axis.name, &Axis::name) == 0;
  };
  std::vector<Axis> spatial = in_memory_order(tree, written, without(stage.axes, unrolled));
  std::ranges::stable_partition(spatial, is_not_vectorized);
  std::vector<Axis> reduced = reduction_axes(stage);
  if (stage.reduction && stage.reduction->combiner.builtin()) {
    reduced = in_memory_order(tree, source, reduced);
    std::ranges::stable_partition(reduced, is_not_vectorized);
  }

  std::vector<Symbol> order = loop_names(stage, spatial);
  for (const auto& [axis, length] : runs_made_together(draft, stage)) {
    const Symbol loop = loop_name(stage, axis);
    if (std::ranges::count(order, loop) == 0 || axis.name == spatial.back().name) continue;
    const Halves halves = split(draft, loop, length);
    std::ranges::replace(order, loop, halves.outer);
    order.push_back(halves.inner);
  }
  for (const Symbol loop : loop_names(stage, reduced)) order.push_back(loop);
  for (const Symbol loop : loop_names(stage, without(unrolled, reduced))) order.push_back(loop);
  const auto choice = choose_vectors(draft, stage, source, spatial, without(reduced, unrolled));
  if (choice) {
    const auto& [axis, suggested] = *choice;
    const int64_t lanes = draft.lanes(stage.values[0].type());
    const int64_t most = width == Width::Fixed ? 0 : std::min(2 * kVectorsInFlight, axis.extent / lanes);
    const Expr vectors =
        most > 1 ? draft.hole({HoleRole::Kind::Vector, stage.name()}, "vectors", ladder(most), suggested)
                 : suggested;
    const Halves halves = split(draft, loop_name(stage, axis), vectors * lanes);
    std::ranges::replace(order, loop_name(stage, axis), halves.outer);
    order.push_back(halves.inner);
  }

  const Path path = tree.find_block(stage.name()).path;
  if (!std::ranges::equal(std::span(path).last(order.size()), order, {}, &Loop::var))
    draft.add(step::Reorder{order});
  if (!unrolled.empty()) draft.add(step::Unroll{loop_names(stage, unrolled)});
  if (choice) draft.add(step::Vectorize{order.back()});
  order.resize(spatial.size());
  return order;
}

void store_in_order_of(Draft& draft, const Stage& stage, const Expr& load) {
  const std::vector<Axis> wanted = in_memory_order(draft.tree(), load, stage.axes);
  if (vars_of(real_axes(wanted)) == vars_of(real_axes(stage.axes))) return;
  step::Layout layout{stage.name()};
  for (const Axis& axis : wanted)
    layout.order.emplace_back(std::ranges::find(stage.axes, axis.name, &Axis::name) - stage.axes.begin());
  draft.add(layout);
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
  const Expr parts = draft.hole({HoleRole::Kind::Parallel, stage}, "chunks",
                                ladder(std::min(extent, 4 * chunks)), std::min(extent, chunks));
  const Halves halves = split(draft, loops[last], ceil_div(extent, parts));
  parallel.loops.push_back(halves.outer);
  draft.add(parallel);

  std::vector<Symbol> rest{halves.outer, halves.inner};
  rest.insert(rest.end(), loops.begin() + static_cast<std::ptrdiff_t>(last) + 1, loops.end());
  return rest;
}

}  // namespace lw::rules
