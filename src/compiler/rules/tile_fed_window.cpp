#include <algorithm>

#include "compiler/rules/access.h"
#include "compiler/rules/fused_producer.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"
#include "compiler/rules/windows.h"
#include "support/base/error.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

/// The cells of the image that one more result along an axis needs, and that the first needs.
struct Slide {
  int64_t step = 0;
  int64_t reach = 1;

  /// The share of the image that is made twice if the axis is cut into so many parts.
  [[nodiscard]] double overlap(int64_t extent, int64_t parts) const {
    if (step == 0 || reach <= step) return 0;
    return static_cast<double>((parts - 1) * (reach - step)) / static_cast<double>(extent * step);
  }
};

Slide slide_along(const Window& window, const Expr& image, const Axis& axis) {
  Slide slide;
  for (const Expr& index : image.args()) {
    const Linear sum = Linear::of(index);
    if (const int64_t step = sum.scale_of(axis.var()); step > 0) {
      slide.step = step;
      for (const Axis& tap : window.taps) slide.reach += std::abs(sum.scale_of(tap.var())) * (tap.extent - 1);
    }
  }
  return slide;
}

/// Cuts a window into bands of rows and blocks of channels, and computes its image in each piece.
class FedTiler {
 public:
  FedTiler(Draft& draft, const Window& window, FusedProducer producer, const Slide& down)
      : draft_(draft), target_(draft.target()), window_(window), producer_(std::move(producer)), down_(down) {
    producer_.choose({producer_.gemm().rows.back()}, target_);
    bands_ = suggested_bands();
    // Only where a piece has all rows, and so no edges, can a tile run over the end of one.
    if (bands_ == 1 && real_axes(window.outer).size() == 1) producer_.choose(producer_.gemm().rows, target_);
  }

  /// `totals`, if given, reduces each row of the results.
  [[nodiscard]] bool tile(const Stage* totals) {
    const Symbol name = window_.stage.name();
    const cycles::Tiling& tiling = producer_.tiling();
    const int64_t extent = window_.outer.back().extent;
    const int64_t most_bands = producer_.pixels().size() > 1 ? 1 : std::min(extent, 4 * bands_);
    const Expr bands = draft_.hole({Kind::Parallel, name}, "bands", ladder(most_bands), bands_);
    const Expr vectors = draft_.hole({Kind::Vector, name}, "block_vectors",
                                     cycles::tile_widths(producer_.product(), target_), tiling.vectors);
    WindowLoops loops = tile_registers(draft_, window_, 1);
    const Halves rows = split(draft_, loops.outer.back(), ceil_div(extent, bands));
    const Halves blocks = split(draft_, loops.channels, vectors);
    draft_.add(step::Reorder{{blocks.outer, rows.inner, loops.pixels}});
    loops.outer.back() = rows.outer;
    loops.outer.push_back(blocks.outer);
    if (totals != nullptr) loops.outer = share_loops(*totals, loops.outer, ceil_div(extent, bands), vectors);
    const Symbol piece = loops.outer.back();
    const double cycles = cycles_of(draft_, window_) + tiling.cycles;
    if (cycles::chunks_for(target_, cycles) > 1) draft_.add(step::Parallel{loops.outer});
    if (!draft_.try_add(step::ComputeAt{producer_.image().name(), piece})) return false;
    producer_.tile(draft_, vectors, piece, bands_ == 1);
    // The product's own padding is made once a band, whose blocks then stay with one thread.
    if (bands_ >= target_.threads && totals == nullptr)
      draft_.compute_sites[name] = {{ComputeSite{rows.outer}}};

    draft_.estimated_cycles += cycles + (tiling.cycles * repeated_share()) - producer_.cycles_saved();
    return true;
  }

 private:
  /// Cuts the totals as the window is cut, and merges the window's `outer` loops into theirs, which it
  /// returns.
  std::vector<Symbol> share_loops(const Stage& totals, const std::vector<Symbol>& outer,
                                  const Expr& band_rows, const Expr& vectors) {
    std::vector<Symbol> shared = loop_names(totals, totals.axes);
    const Halves rows = split(draft_, shared[shared.size() - 2], band_rows);
    const Halves blocks = split(draft_, shared.back(), vectors * producer_.product().lanes);
    shared[shared.size() - 2] = rows.outer;
    shared.back() = blocks.outer;
    draft_.add(step::Reorder{
        {blocks.outer, rows.inner, loop_name(totals, reduction_axes(totals).front()), blocks.inner}});
    draft_.add(step::Vectorize{blocks.inner});
    for (size_t i = 0; i < shared.size(); ++i) draft_.add(step::Merge{outer[i], shared[i]});
    return shared;
  }

  /// The fewest for which a piece of the image, with what it is made from, fills half of the cache.
  [[nodiscard]] int64_t suggested_bands() const {
    const cycles::Product& product = producer_.product();
    const int64_t row_bytes = product.rows * static_cast<int64_t>(producer_.pixel_bytes());
    const int64_t rows = ((target_.l2_bytes / 2 / row_bytes) - down_.reach + down_.step) / down_.step;
    const int64_t extent = window_.outer.back().extent;
    const int64_t bands = ceil_div(extent, std::max<int64_t>(rows, 1));
    if (bands == 1 && product.columns >= 2 * producer_.width() * target_.threads) return 1;
    // Each thread then keeps to its own rows.
    return std::min(extent, ceil_div(bands, int64_t{target_.threads}) * target_.threads);
  }

  /// Bands overlap, and so do the slices of a volume.
  [[nodiscard]] double repeated_share() const {
    double made = 1;
    for (const Axis& axis : window_.outer) {
      const int64_t parts = axis.name == window_.outer.back().name ? bands_ : axis.extent;
      made *= 1 + slide_along(window_, producer_.image(), axis).overlap(axis.extent, parts);
    }
    return made - 1;
  }

  Draft& draft_;
  const Target& target_;
  const Window& window_;
  FusedProducer producer_;
  Slide down_;
  int64_t bands_ = 1;
};

std::vector<Draft> tile(const Draft& draft, const Window& window, const Stage* totals) {
  if (!window.depth.empty() || window.period > 1 || real_axes(window.outer).empty()) return {};
  Draft next = draft;
  if (window.is_padded && !next.try_add(step::Inline{window.image.name()})) return {};
  const std::optional<FusedProducer> producer = FusedProducer::find(next, window.stage, window.channels);
  if (!producer) return {};
  const Slide down = slide_along(window, producer->image(), window.outer.back());
  if (down.step == 0 || !FedTiler(next, window, *producer, down).tile(totals)) return {};
  next.scheduled.insert(window.stage.name());
  return {next};
}

/// Whether a stage's axes are the window's in memory order, and it reduces along the window's row.
bool reduces_rows_of(const Stage& totals, const Window& window) {
  std::vector<Axis> own = window.outer;
  own.insert(own.end(), {window.channels, window.row});
  const std::vector<Axis> theirs = totals.all_axes();
  if (reduction_axes(totals).size() != 1 || extents_of(own) != extents_of(theirs)) return false;
  const Expr read = totals.loads().front();
  for (size_t d = 0; d < read.args().size(); ++d) {
    const auto position = std::ranges::find(own, window.stage.axes[d].name, &Axis::name) - own.begin();
    if (read.arg(d) != theirs[position].var()) return false;
  }
  return true;
}

}  // namespace

std::vector<Draft> tile_fed_window(const Draft& draft, const Block& block) {
  const std::optional<Window> window = find_window(draft, block.stage);
  return window ? tile(draft, *window, nullptr) : std::vector<Draft>();
}

std::vector<Draft> tile_window_totals(const Draft& draft, const Block& block) {
  const std::vector<Expr> loads = block.loads();
  if (loads.size() != 1 || loads != block.stage.loads() || draft.is_pinned(block.stage) ||
      draft.tree().tensor(loads.front().name()).role != Role::Output) {
    return {};
  }
  const Stage& source = draft.tree().find_block(loads.front().name()).block->stage;
  const std::optional<Window> window = find_window(draft, source);
  if (!window || draft.tree().readers_of(source).size() != 1 || draft.scheduled.contains(source.name()) ||
      !reduces_rows_of(block.stage, *window)) {
    return {};
  }
  try {
    return tile(draft, *window, &block.stage);
  } catch (const Error&) {
    // Another stage may stand between the two, or the window's loops may be in another order.
    return {};
  }
}

}  // namespace lw::rules
