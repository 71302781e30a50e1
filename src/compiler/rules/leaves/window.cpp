// Tiles a stencil, a pool or a depthwise convolution so that a loaded pixel serves every tap of its row.
//
//   for y, x, c, r < 3, s < 3:                       =>  parallel y: for x by 10, c by 8:
//     Y[y, x, c] += X[y + r, x + s, c] * W[r, s, c]        unroll r, 10 x, s:
//                                                            sums[x] += X[y + r, x + s, c:] * W[r, s, c:]
//                                                          unroll 10 x: Y[y, x, c : c + 8] = sums[x]

#include <algorithm>

#include "compiler/cycles/chunks.h"
#include "compiler/cycles/memory.h"
#include "compiler/ir/linear.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/find_window.h"
#include "compiler/rules/leaves/leaf.h"
#include "compiler/rules/leaves/panels.h"
#include "compiler/rules/threads.h"
#include "support/runtime/memory.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

// More would lengthen the code and save few loads.
constexpr int64_t kMaxPixels = 16;
constexpr double kMaxTileInstructions = 256;
// For the weights of a row of taps, and the cells under them.
constexpr int64_t kSpareRegisters = 6;
// Threads divide an image this small by channels, as they do in the matrix products around it, so that each
// finds its part in its own cache.
constexpr double kFewPixelsPerThread = 48;

/// The largest parts, up to `limit`, that leave little of an extent to a short remainder.
int64_t even_part(int64_t extent, int64_t limit) { return ceil_div(extent, ceil_div(extent, limit)); }

class WindowLeaf : public Leaf {
 public:
  WindowLeaf(const Draft& draft, const StageView& view, Window window)
      : target_(draft.target()),
        window_(std::move(window)),
        stage_(window_.stage),
        lanes_(draft.lanes(stage_)),
        registers_(std::max<int64_t>(target_.vector_registers / registers_per_sum(stage_), 4)),
        widest_(std::min(
            {window_.row.extent, std::max(registers_ - kSpareRegisters, (registers_ / 2) - 1), kMaxPixels})),
        each_pixel_(work_of_result(view, lanes_)) {
    each_pixel_.add(arithmetic_of_term(stage_, lanes_), points_of(reduction_axes(stage_)));
    for (const Expr& load : stage_.loads()) count_loads(load);
    const double each = each_pixel_.instructions() / points_of(window_.depth);
    widest_ = std::clamp<int64_t>(static_cast<int64_t>(kMaxTileInstructions / each), 1, widest_);
  }

  [[nodiscard]] std::string_view name() const override { return "window"; }

  [[nodiscard]] LeafCost cost(const Piece& piece) const override {
    const int64_t row = piece.along(stage_, window_.row);
    const int64_t channels = piece.along(stage_, window_.channels);
    const int64_t pixels = pixels_for(piece);
    const double columns =
        piece.points_along(stage_, window_.outer) * static_cast<double>(ceil_div(channels, lanes_));
    const double tiles = columns * static_cast<double>(ceil_div(row, pixels));
    const cycles::Work all =
        cycles::Work().add(each_tile_, tiles).add(each_pixel_, columns * static_cast<double>(row));
    const double loops = tiles > 1 ? (tiles * 2) + target_.costs.loop : 0;
    const double versions =
        (row % pixels == 0 && !piece.has_edges ? 1 : 2) * (channels % lanes_ == 0 ? 1 : 2);
    // The terms of a sum wait for each other, though the next tile starts before this one has finished.
    const double waiting = is_float(stage_.values[0].type())
                               ? tiles * points_of(reduction_axes(stage_)) * cycles::sum_latency(target_) / 2
                               : 0;
    return {.cycles = cycles::side_by_side(cycles::cycles_for(all, target_), waiting) + loops,
            .instructions = versions * all.instructions() / tiles / points_of(window_.depth)};
  }

  [[nodiscard]] std::optional<Piece> step(const Piece& piece) const override {
    Piece step = piece;
    for (const Axis& axis : window_.outer) step.extents[position_of(stage_, axis)] = 1;
    step.extents[position_of(stage_, window_.row)] = pixels_for(piece);
    step.extents[position_of(stage_, window_.channels)] =
        std::min(piece.along(stage_, window_.channels), lanes_ * window_.period);
    return step;
  }

  LeafLoops schedule(Draft& draft, const Piece& piece, const Enclosure& enclosure) const override {
    const Symbol name = stage_.name();
    const int64_t most_vectors =
        window_.period > 1 ? 1 : std::min<int64_t>(4, window_.channels.extent / lanes_);
    const Expr vectors =
        draft.hole({Kind::Vector, name}, "vectors", ladder(most_vectors), 1) * window_.period;
    const Expr pixels = draft.hole({Kind::Tile, name}, "pixels", up_to(widest_), pixels_for(piece));
    draft.require(pixels * vectors + 3 <= registers_);
    LeafLoops loops = tile_registers(draft, pixels, vectors * lanes_);
    if (!enclosure.is_alone) {
      loops.sites[Level::Step] = {{loops.outer.back()}};
      return loops;
    }
    const double cycles = points_of(stage_.all_axes()) / static_cast<double>(lanes_);
    const int64_t chunks = cycles::chunks_for(target_, cycles);
    const double image = points_of(window_.outer) * static_cast<double>(window_.row.extent);
    if (chunks > 1 && window_.channels.extent / lanes_ >= 2 * chunks &&
        image < kFewPixelsPerThread * target_.threads) {
      share_channels(draft, loops.outer, vectors, cycles);
    } else {
      share_rows(draft, loops.outer, cycles);
    }
    return loops;
  }

 private:
  /// Neighbouring pixels share all of a load's cells but those that the window has moved on by.
  void count_loads(const Expr& load) {
    std::vector<Axis> others = reduction_axes(stage_);
    std::erase_if(others, [&](const Axis& tap) { return !mentions(load, tap.name); });
    double reach = 1;
    double stride = 0;
    for (const Expr& index : load.args()) {
      if (!mentions(index, window_.row.name)) continue;
      const auto slides = [&](const Axis& tap) { return mentions(index, tap.name); };
      const double all = points_of(others);
      std::erase_if(others, slides);
      reach = all / points_of(others);
      stride = std::clamp(static_cast<double>(Linear::of(index).scale_of(window_.row.var())), 1.0, reach);
    }
    each_pixel_.loads += points_of(others) * stride;
    each_tile_.loads += points_of(others) * (reach - stride);
  }

  [[nodiscard]] int64_t pixels_for(const Piece& piece) const {
    return even_part(piece.along(stage_, window_.row), std::max<int64_t>(widest_ / window_.period, 1));
  }

  /// The last two of the outer loops are over the tiles of a row, and over those of the channels.
  LeafLoops tile_registers(Draft& draft, const Expr& pixels, const Expr& width) const {
    const Halves across = split(draft, loop_name(stage_, window_.channels), width);
    const Halves along = split(draft, loop_name(stage_, window_.row), pixels);
    LeafLoops loops{loop_names(stage_, window_.outer)};
    loops.outer.insert(loops.outer.end(), {along.outer, across.outer});

    // With a row's taps inside the pixels, a cell is loaded once and dies soon. A register tile must start
    // with a reduction loop, though.
    std::vector<Symbol> unrolled = loop_names(stage_, window_.taps);
    std::vector<Symbol> tile = unrolled;
    std::ranges::copy(loop_names(stage_, window_.depth), std::inserter(tile, tile.end() - 1));
    tile.insert(tile.size() > 1 ? tile.end() - 1 : tile.end(), along.inner);
    unrolled.push_back(along.inner);
    step::Reorder order{loops.outer};
    order.loops.insert(order.loops.end(), tile.begin(), tile.end());
    order.loops.push_back(across.inner);
    draft.add(order);
    draft.add(step::Unroll{unrolled});
    draft.add(step::Vectorize{across.inner});

    for (const Expr& load : stage_.loads()) {
      if (load != window_.image && is_known_at_load(draft.tree(), load.name()) &&
          can_read_panels(stage_, load, window_.channels)) {
        read_panels(draft, stage_, load, window_.channels, width);
        loops.panels = {window_.channels, width};
      }
    }
    return loops;
  }

  /// Gives each chunk all pixels of some channels, in whole lines of the cache.
  void share_channels(Draft& draft, const std::vector<Symbol>& outer, const Expr& vectors,
                      double cycles) const {
    const int64_t vectors_in_line = std::max(1, LW_ALIGNMENT / target_.vector_bytes);
    const int64_t lines = ceil_div(window_.channels.extent, vectors_in_line * lanes_);
    const int64_t chunks = cycles::chunks_for(target_, cycles);
    const Expr parts =
        draft.hole({Kind::Parallel, stage_.name()}, "chunks", ladder(std::min(lines, 4 * chunks)),
                   cycles::fair_parts(lines, chunks, target_));
    const Halves blocks =
        split(draft, outer.back(), ceil_div(ceil_div(lines, parts) * vectors_in_line, vectors));
    step::Reorder order{{blocks.outer}};
    order.loops.insert(order.loops.end(), outer.begin(), outer.end() - 1);
    draft.add(order);
    draft.add(step::Parallel{{blocks.outer}}, uses_threads(draft, stage_.name(), cycles, true));
  }

  /// Gives each chunk whole rows.
  void share_rows(Draft& draft, std::vector<Symbol> outer, double cycles) const {
    const std::vector<Axis> above = real_axes(window_.outer);
    int64_t chunks = cycles::chunks_for(target_, cycles);
    if (above.empty()) {
      distribute(draft, stage_.name(), outer, cycles, chunks);
      return;
    }
    draft.add(step::Reorder{{outer.back(), outer[outer.size() - 2]}},
              draft.flag({Kind::Other, stage_.name()}, "row_inside", false));
    if (chunks > 1 && above.size() == 1) chunks = cycles::fair_parts(above[0].extent, chunks, target_);
    outer.resize(window_.outer.size());
    distribute(draft, stage_.name(), outer, cycles, chunks);
  }

  const Target& target_;
  Window window_;
  const Stage& stage_;
  int64_t lanes_;
  /// For sums of the stage's type, and the most pixels that leave some to spare.
  int64_t registers_;
  int64_t widest_;
  /// For one vector of channels.
  cycles::Work each_pixel_;
  cycles::Work each_tile_;
};

}  // namespace

void add_window(Leaves& leaves, const Draft& draft, const StageView& view) {
  if (std::optional<Window> window = find_window(draft, view.stage))
    leaves.push_back(std::make_shared<WindowLeaf>(draft, view, std::move(*window)));
}

}  // namespace lw::rules
