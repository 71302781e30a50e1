#include <algorithm>
#include <numeric>

#include "search/rules/access.h"
#include "search/rules/plain_loops.h"
#include "search/rules/roles.h"
#include "search/rules/rules.h"
#include "search/rules/windows.h"

namespace lw {
namespace {

using Kind = HoleRole::Kind;

// Storing a vector, and reading it back from beyond the first-level cache or from another core's.
constexpr double kCyclesPerTrip = 4;
constexpr int64_t kDepthUnrolling = 4;

/// The matrix product that makes a window's image.
struct Feeder {
  Roles roles;
  /// The rows of the image that one more row of results needs, and that the first needs.
  int64_t step = 0;
  int64_t reach = 1;
};

std::optional<Feeder> find_feeder(const Draft& draft, const Window& window) {
  const LoopTree& tree = draft.tree();
  const auto is_computed = [&](const Expr& load) {
    return tree.storage.contains(load.name()) && !is_known_at_load(tree, load.name());
  };
  const std::vector<Expr> loads = tree.find_block(window.stage.name()).block->stage.loads();
  const auto image = std::ranges::find_if(loads, is_computed);
  if (image == loads.end()) return std::nullopt;
  const Stage& stage = tree.find_block(image->name()).block->stage;
  const auto channels = std::ranges::find(image->args(), window.channels.var());
  if (!has_reuse(stage) || reduction_axes(stage).size() != 1 ||
      std::ranges::any_of(stage.loads(), is_computed) || channels == image->args().end() ||
      tree.readers_of(stage).size() != 1 || draft.scheduled.contains(stage.name()) ||
      draft.has_loop_hints(stage) || draft.has_hint(stage.name(), Hint::Kind::Root)) {
    return std::nullopt;
  }
  Feeder feeder{assign_roles(draft, stage, stage.axes[channels - image->args().begin()])};
  const Roles& roles = feeder.roles;
  const auto is_constant = [&](const Expr& load) { return copy_policy(tree, roles, load) == Copy::AtLoad; };
  if (roles.groups || roles.rows.empty() || !std::ranges::all_of(roles.column_operands, is_constant))
    return std::nullopt;
  for (const Expr& index : image->args()) {
    const Linear sum = Linear::of(index);
    if (const int64_t step = sum.scale_of(window.outer.back().var()); step > 0) {
      feeder.step = step;
      for (const Axis& tap : window.taps)
        feeder.reach += std::abs(sum.scale_of(tap.var())) * (tap.extent - 1);
    }
  }
  return feeder.step > 0 ? std::optional(feeder) : std::nullopt;
}

/// Cuts a window into bands of rows and blocks of channels, and computes its image in each piece. A block is
/// as wide as the product's register tile, so its weights stay in the first-level cache.
class FedTiler {
 public:
  FedTiler(Draft& draft, const Window& window, const Feeder& feeder)
      : draft_(draft), target_(draft.target()), window_(window), feeder_(feeder), stage_(feeder.roles.stage) {
    choose({feeder.roles.rows.back()});
    bands_ = suggested_bands();
    // Only where a piece has all rows, and so no edges, can a tile run over the end of one.
    if (bands_ == 1 && real_axes(window.outer).size() == 1) choose(feeder.roles.rows);
  }

  [[nodiscard]] bool tile() {
    const Symbol name = window_.stage.name();
    const int64_t extent = window_.outer.back().extent;
    const int64_t most_bands = pixels_.size() > 1 ? 1 : std::min(extent, 4 * bands_);
    const Expr bands = draft_.hole({Kind::Parallel, name}, "bands", ladder(most_bands), bands_);
    const Expr vectors =
        draft_.hole({Kind::Vector, name}, "block_vectors", tile_widths(product_, target_), tiling_.vectors);
    WindowLoops loops = tile_registers(draft_, window_, 1);
    const Halves rows = split(draft_, loops.outer.back(), ceil_div(extent, bands));
    const Halves blocks = split(draft_, loops.channels, vectors);
    draft_.add(step::Reorder{{blocks.outer, rows.inner, loops.pixels}});
    loops.outer.back() = rows.outer;
    loops.outer.push_back(blocks.outer);
    const double cycles = cycles_of(draft_, window_) + tiling_.cycles;
    if (chunks_for(target_, cycles) > 1) draft_.add(step::Parallel{loops.outer});
    if (!draft_.try_add(step::ComputeAt{stage_.name(), blocks.outer})) return false;
    tile_feeder(vectors, blocks.outer);

    const int64_t repeated_rows = (bands_ - 1) * std::max<int64_t>(feeder_.reach - feeder_.step, 0);
    draft_.estimated_cycles +=
        cycles +
        (tiling_.cycles * static_cast<double>(repeated_rows) / static_cast<double>(extent * feeder_.step)) -
        (kCyclesPerTrip * points_of(stage_.axes) / static_cast<double>(product_.lanes));
    return true;
  }

 private:
  /// The register tile, if its rows run over these axes.
  void choose(const std::vector<Axis>& pixels) {
    pixels_ = pixels;
    product_ = feeder_.roles.product;
    product_.rows = element_count(extents_of(pixels));
    product_.batch = points_of(without(without(stage_.axes, pixels), {feeder_.roles.columns}));
    tiling_ = choose_tiling(product_, target_);
  }

  /// The fewest for which a piece of the image, with what it is made from, fills half of the cache.
  [[nodiscard]] int64_t suggested_bands() const {
    const int64_t width = tiling_.vectors * product_.lanes;
    const int64_t row_bytes = product_.rows * (width + product_.depth) * size_of(window_.image.type());
    const int64_t rows = ((target_.l2_bytes / 2 / row_bytes) - feeder_.reach + feeder_.step) / feeder_.step;
    const int64_t extent = window_.outer.back().extent;
    const int64_t bands = ceil_div(extent, std::max<int64_t>(rows, 1));
    if (bands == 1 && product_.columns >= 2 * width * target_.threads) return 1;
    // Each thread then keeps to its own rows.
    return std::min(extent, ceil_div(bands, int64_t{target_.threads}) * target_.threads);
  }

  void tile_feeder(const Expr& vectors, Symbol blocks) {
    const Roles& roles = feeder_.roles;
    const int64_t registers = target_.vector_registers;
    const Expr rows = draft_.hole({Kind::Tile, stage_.name()}, "rows",
                                  up_to(std::min(product_.rows, registers - 2)), tiling_.rows);
    draft_.require(registers_for(product_, rows, vectors) <= registers);

    const Symbol columns = loop_name(stage_, roles.columns);
    const std::vector<Symbol> pixels = loop_names(stage_, pixels_);
    step::Reorder order{loop_names(stage_, without(without(stage_.axes, pixels_), {roles.columns}))};
    Symbol row = pixels.back();
    if (pixels.size() > 1) {
      step::Reorder together = order;
      together.loops.insert(together.loops.end(), pixels.begin(), pixels.end());
      together.loops.push_back(columns);
      draft_.add(together);
      row = row.dot("all");
      draft_.add(step::Fuse{pixels, row});
    }
    const Halves along = split(draft_, row, rows);
    const Axis depth = reduction_axes(stage_).front();
    const Halves steps = split(draft_, loop_name(stage_, depth), std::gcd(depth.extent, kDepthUnrolling));
    order.loops.insert(order.loops.end(), {along.outer, steps.outer, steps.inner, along.inner, columns});
    draft_.add(order);
    draft_.add(step::Unroll{{steps.inner, along.inner}});
    draft_.add(step::Vectorize{columns});

    const bool has_large_weights = product_.column_operand_bytes > static_cast<double>(target_.l1_bytes);
    for (const Expr& load : roles.column_operands) {
      const std::optional<Symbol> panels = pack_operand(draft_, roles, load, vectors * product_.lanes, {});
      if (panels && has_large_weights && bands_ == 1) draft_.add(step::Prefetch{*panels, blocks});
    }
    draft_.scheduled.insert(stage_.name());
  }

  Draft& draft_;
  const Target& target_;
  const Window& window_;
  const Feeder& feeder_;
  const Stage& stage_;
  std::vector<Axis> pixels_;
  Product product_;
  Tiling tiling_;
  int64_t bands_ = 1;
};

}  // namespace

std::vector<Draft> tile_fed_window(const Draft& draft, const Block& block) {
  const std::optional<Window> window = find_window(draft, block.stage);
  if (!window || !window->depth.empty() || window->period > 1 || real_axes(window->outer).empty()) return {};
  Draft next = draft;
  if (window->is_padded && !next.try_add(step::Inline{window->image.name()})) return {};
  const std::optional<Feeder> feeder = find_feeder(next, *window);
  if (!feeder || tile_widths(feeder->roles.product, draft.target()).empty()) return {};
  if (!FedTiler(next, *window, *feeder).tile()) return {};
  return {next};
}

}  // namespace lw
