#include <algorithm>

#include "search/rules/access.h"
#include "search/rules/panels.h"
#include "search/rules/plain_loops.h"
#include "search/rules/rules.h"

namespace lw {
namespace {

using Kind = HoleRole::Kind;

constexpr double kMaxUnrolledTaps = 49;

/// The widest tile, up to `limit`, that leaves little of a row to a narrow remainder.
int64_t suggested_pixels(int64_t row, int64_t limit) { return ceil_div(row, ceil_div(row, limit)); }

void tile(Draft& draft, const Stage& stage, std::vector<Axis> outer, const Expr& window) {
  const Axis channels = outer.back();
  outer.pop_back();
  const Axis row = outer.back();
  outer.pop_back();
  const Symbol name = stage.name();
  const std::vector<Axis> taps = reduction_axes(stage);
  const int64_t lanes = draft.lanes(stage.values[0].type());

  // Each pixel holds its sums, and the inputs that its neighbour's taps will read again.
  const int64_t registers = std::max<int64_t>(draft.target().vector_registers / registers_per_sum(stage), 4);
  const int64_t widest = std::min(row.extent, registers / 2);
  const Expr pixels = draft.hole({Kind::Tile, name}, "pixels", up_to(widest),
                                 suggested_pixels(row.extent, std::min(widest, registers / 2 - 1)));
  const Expr vectors =
      draft.hole({Kind::Vector, name}, "vectors", ladder(std::min<int64_t>(4, channels.extent / lanes)), 1);
  draft.require(pixels * vectors + 3 <= registers);
  const Expr row_inside = draft.hole({Kind::Other, name}, "row_inside", {0, 1}, 0);

  const Halves across = split(draft, loop_name(stage, channels), vectors * lanes);
  const Halves along = split(draft, loop_name(stage, row), pixels);
  std::vector<Symbol> shared = loop_names(stage, outer);
  std::vector<Symbol> unrolled = loop_names(stage, taps);
  unrolled.push_back(along.inner);
  step::Reorder order{shared};
  order.loops.insert(order.loops.end(), {along.outer, across.outer});
  order.loops.insert(order.loops.end(), unrolled.begin(), unrolled.end());
  order.loops.push_back(across.inner);
  draft.add(order);
  draft.add(step::Unroll{unrolled});
  draft.add(step::Vectorize{across.inner});

  const double cycles = points_of(stage.all_axes()) / static_cast<double>(lanes);
  draft.estimated_cycles += cycles;
  const int64_t chunks = chunks_for(draft.target(), cycles);
  draft.add(step::Reorder{{across.outer, along.outer}}, equal(row_inside, 1));
  if (real_axes(outer).empty()) {
    if (chunks > 1) draft.add(step::Parallel{{along.outer}}, equal(row_inside, 0));
    if (chunks > 1) draft.add(step::Parallel{{across.outer}}, equal(row_inside, 1));
  } else {
    draft.homes[name] = {{Home{distribute(draft, name, shared, chunks).front()}}};
  }

  for (const Expr& load : stage.loads()) {
    if (load != window && is_known_at_load(draft.tree(), load.name()) &&
        can_read_panels(stage, load, channels)) {
      read_panels(draft, stage, load, channels, vectors * lanes);
    }
  }
}

}  // namespace

std::vector<Draft> tile_window(const Draft& draft, const Block& block) {
  const LoopTree& tree = draft.tree();
  const Stage& stage = block.stage;
  if (!stage.reduction || points_of(stage.reduction->axes) > kMaxUnrolledTaps ||
      real_axes(stage.axes).size() < 2)
    return {};
  const std::vector<Axis> axes = in_memory_order(tree, written_element(tree, stage), stage.axes);
  if (!without(draft.hinted_axes(stage, Hint::Kind::Unroll), stage.reduction->axes).empty() ||
      !without(draft.hinted_axes(stage, Hint::Kind::Vectorize), {axes.back()}).empty()) {
    return {};
  }
  const std::vector<Expr> loads = stage.loads();
  const auto window = std::ranges::find_if(loads, [&](const Expr& load) {
    return stride_along(tree, load, axes.back()) == 1 && slides_along(stage, load, axes[axes.size() - 2]);
  });
  if (window == loads.end()) return {};

  std::vector<Draft> result{draft};
  tile(result[0], stage, axes, *window);

  // Inlined padding costs no copy, but a version of the tile for each edge; which wins depends on the shape.
  if (tree.storage.contains(window->name())) {
    const Stage& source = tree.find_block(window->name()).block->stage;
    if (!draft.has_hint(source.name(), Hint::Kind::Root) && !source.reduction && !source.is_recurrence() &&
        source.outputs.size() == 1 && tree.readers_of(source).size() == 1 &&
        source.values[0].op() == Op::Select) {
      Draft inlined = result[0];
      if (!inlined.try_add(step::Inline{source.name()})) return result;
      result.insert(result.begin(), std::move(inlined));
      result[1].estimated_cycles += points_of(source.axes) / static_cast<double>(draft.lanes(window->type()));
    }
  }
  return result;
}

}  // namespace lw
