#include "compiler/rules/windows.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/simplify.h"
#include "compiler/rules/access.h"
#include "compiler/rules/panels.h"

namespace lw::rules {
namespace {

constexpr double kMaxUnrolledTaps = 49;
// More would lengthen the code and save few loads.
constexpr int64_t kMaxPixels = 16;
// For the weights of a row of taps, and the cells under them.
constexpr int64_t kSpareRegisters = 6;
// A tile is a whole period wide, and must have room for several pixels.
constexpr int64_t kMaxPeriod = 3;

/// If a load gives runs of neighbouring channels one element each, and a vector's elements lie together: the
/// vectors after which the runs start with a vector again.
std::optional<int64_t> period_of_groups(const LoopTree& tree, const Expr& load, const Axis& channels,
                                        int64_t lanes) {
  for (int64_t size = 2; size < 2 * lanes; ++size) {
    const Axis groups{channels.name.dot("group"), channels.extent / size};
    const Expr by_groups = rewrite(load, [&](const Expr& expr) {
      return expr.op() == Op::Div && simplify(expr) == channels.var() / size ? groups.var() : expr;
    });
    if (by_groups == load || mentions(by_groups, channels.name)) continue;
    const int64_t stride = stride_along(tree, by_groups, groups).value_or(0);
    const int64_t period = size / std::gcd(size, lanes);
    const int64_t further_groups = ceil_div(lanes - std::gcd(size, lanes), size);
    if (stride > 0 && period <= kMaxPeriod && stride * further_groups < 2 * lanes) return period;
  }
  return std::nullopt;
}

bool is_own_padding(const Draft& draft, Symbol tensor) {
  const LoopTree& tree = draft.tree();
  if (!tree.storage.contains(tensor)) return false;
  const Stage& source = tree.find_block(tensor).block->stage;
  return !draft.has_hint(source.name(), Hint::Kind::Root) && !source.reduction && !source.is_recurrence() &&
         source.outputs.size() == 1 && tree.readers_of(source).size() == 1 &&
         source.values[0].op() == Op::Select;
}

}  // namespace

std::optional<Window> find_window(const Draft& draft, const Stage& stage) {
  const LoopTree& tree = draft.tree();
  if (!stage.reduction || real_axes(stage.axes).size() < 2) return std::nullopt;
  const std::vector<Axis> axes = in_memory_order(tree, written_element(tree, stage), stage.axes);
  const Axis& channels = axes.back();
  const Axis& row = axes[axes.size() - 2];
  if (!without(draft.hinted_axes(stage, Hint::Kind::Unroll), stage.reduction->axes).empty() ||
      !without(draft.hinted_axes(stage, Hint::Kind::Vectorize), {channels}).empty()) {
    return std::nullopt;
  }
  const bool may_reorder = stage.reduction->combiner.builtin() && !draft.has_loop_hints(stage);
  for (const Expr& load : stage.loads()) {
    const std::optional<int64_t> period =
        period_of_groups(tree, load, channels, draft.lanes(stage.values[0].type()));
    const bool is_grouped = may_reorder && period;
    if ((!is_grouped && stride_along(tree, load, channels) != 1) || !slides_along(stage, load, row)) continue;
    Window window{stage, load, {axes.begin(), axes.end() - 2}, row, channels};
    for (const Axis& axis : stage.reduction->axes) {
      const bool is_depth = is_grouped && std::ranges::any_of(load.args(), [&](const Expr& index) {
                              return mentions(index, axis.name) && mentions(index, channels.name);
                            });
      (is_depth ? window.depth : window.taps).push_back(axis);
    }
    window.period = period.value_or(1);
    window.is_padded = is_own_padding(draft, load.name());
    if (!window.taps.empty() && points_of(window.taps) <= kMaxUnrolledTaps) return window;
  }
  return std::nullopt;
}

double cycles_of(const Draft& draft, const Window& window) {
  return points_of(window.stage.all_axes()) / static_cast<double>(draft.lanes(window.stage.values[0].type()));
}

WindowLoops tile_registers(Draft& draft, const Window& window, const Expr& vectors) {
  const Stage& stage = window.stage;
  const int64_t registers = std::max<int64_t>(draft.target().vector_registers / registers_per_sum(stage), 4);
  const int64_t widest =
      std::min({window.row.extent, std::max(registers - kSpareRegisters, registers / 2 - 1), kMaxPixels});
  const Expr pixels = draft.hole({HoleRole::Kind::Tile, stage.name()}, "pixels", up_to(widest),
                                 even_part(window.row.extent, std::max<int64_t>(widest / window.period, 1)));
  draft.require(pixels * vectors + 3 <= registers);

  const Expr width = vectors * draft.lanes(stage.values[0].type());
  const Halves across = split(draft, loop_name(stage, window.channels), width);
  const Halves along = split(draft, loop_name(stage, window.row), pixels);
  WindowLoops loops{loop_names(stage, window.outer), along.outer, across.outer};

  // With a row's taps inside the pixels, a cell is loaded once and dies soon. A register tile must start with
  // a reduction loop, though.
  std::vector<Symbol> unrolled = loop_names(stage, window.taps);
  std::vector<Symbol> tile = unrolled;
  std::ranges::copy(loop_names(stage, window.depth), std::inserter(tile, tile.end() - 1));
  tile.insert(tile.size() > 1 ? tile.end() - 1 : tile.end(), along.inner);
  unrolled.push_back(along.inner);

  step::Reorder order{loops.outer};
  order.loops.insert(order.loops.end(), {along.outer, across.outer});
  order.loops.insert(order.loops.end(), tile.begin(), tile.end());
  order.loops.push_back(across.inner);
  draft.add(order);
  draft.add(step::Unroll{unrolled});
  draft.add(step::Vectorize{across.inner});

  for (const Expr& load : stage.loads()) {
    if (load != window.image && is_known_at_load(draft.tree(), load.name()) &&
        can_read_panels(stage, load, window.channels)) {
      read_panels(draft, stage, load, window.channels, width);
    }
  }
  return loops;
}

}  // namespace lw::rules
