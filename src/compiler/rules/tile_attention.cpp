#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "compiler/rules/access.h"
#include "compiler/rules/gemm_form.h"
#include "compiler/rules/panels.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

// Each chunk packs the column operands anew, which takes about as long as this many rows.
constexpr int64_t kRowsToPack = 12;
constexpr int64_t kMaxTilesInGroup = 8;
constexpr int64_t kScoreDepthUnrolling = 4;

/// The best GEMM form with one axis of rows and with the kernel's inputs as column operands.
std::optional<RatedGemm> product_form(const Draft& draft, const Stage& stage) {
  if (!has_reuse(stage) || reduction_axes(stage).size() != 1) return std::nullopt;
  const auto is_input = [&](const Expr& load) {
    return draft.tree().tensor(load.name()).role == Role::Input &&
           can_read_panels(stage, load, stage.axes.back());
  };
  for (RatedGemm& choice : rank_gemm_forms(draft, stage)) {
    const GemmForm& gemm = choice.gemm;
    if (gemm.columns.name == stage.axes.back().name && !gemm.groups && !gemm.rows.empty() &&
        std::ranges::all_of(gemm.column_operands, is_input)) {
      return std::move(choice);
    }
  }
  return std::nullopt;
}

/// The stages of the run that lead to `last`, each before those that it reads.
std::vector<Stage> stages_before(const LoopTree& tree, const Block& last) {
  std::set<Symbol> needed{last.stage.name()};
  std::vector<Stage> stages;
  const std::vector<PlacedBlock> blocks = tree.blocks();
  for (const auto& [block, path] : std::views::reverse(blocks)) {
    const auto is_needed = [&](Symbol output) { return needed.contains(output); };
    if (std::ranges::none_of(block->stage.outputs, is_needed)) continue;
    if (block != &last) stages.push_back(block->stage);
    for (const Expr& load : block->loads()) {
      if (is_computed_in_run(tree, load.name())) needed.insert(load.name());
    }
  }
  return stages;
}

/// Schedules the last product, and then each stage before it, round one loop over groups of rows.
class AttentionTiler {
 public:
  AttentionTiler(Draft& draft, const RatedGemm& last)
      : draft_(draft), last_(last.gemm), suggested_(last.tiling), name_(last_.stage.name()) {}

  /// `row_bytes` is what the stages before hold for each row.
  void tile_last(double row_bytes, double cycles) {
    const int64_t extent = last_.rows.back().extent;
    const int64_t tile_rows = std::min(suggested_.rows, extent);
    rows_ = hole(Kind::Tile, "rows", up_to(std::min<int64_t>(extent, draft_.target().vector_registers - 2)),
                 tile_rows);
    const int64_t tiles = tiles_in_group(row_bytes * static_cast<double>(tile_rows));
    const Expr group = hole(Kind::Tile, "tiles", ladder(2 * kMaxTilesInGroup), tiles);
    const int64_t blocks = row_blocks(tile_rows * tiles, cycles::chunks_for(draft_.target(), cycles));
    const Expr parts = hole(Kind::Parallel, "row_blocks", ladder(std::min(extent, 4 * blocks)), blocks);

    const Symbol loop = loop_name(last_.stage, last_.rows.back());
    const Halves rows = split(draft_, loop, rows_);
    const Halves groups = split(draft_, rows.outer, group);
    chunk_ = loop.dot("block");
    group_ = loop.dot("group");
    draft_.add(step::Split{groups.outer, ceil_div(ceil_div(extent, rows_ * group), parts), chunk_, group_});
    std::vector<Symbol> outer = loop_names(last_.stage, others(last_));
    outer.insert(outer.end(), {chunk_, group_});
    tile_registers(last_, outer, {groups.inner, rows.inner}, suggested_.vectors);
    outer.pop_back();
    if (cycles::chunks_for(draft_.target(), cycles) > 1) draft_.add(step::Parallel{outer});
  }

  /// Fails if a group would need more of the stage than its own rows.
  [[nodiscard]] bool attach(const Stage& stage, const std::optional<RatedGemm>& product) {
    if (!draft_.try_add(step::ComputeAt{stage.name(), group_}) || repeats_work(stage)) return false;
    draft_.scheduled.insert(stage.name());
    if (!product) {
      vectorize_in_memory_order(draft_, stage, Width::Tuned);
      return true;
    }
    const GemmForm& gemm = product->gemm;
    std::vector<int64_t> widths = cycles::tile_widths(gemm.product, draft_.target());
    std::erase_if(widths, [&](int64_t vectors) { return !draft_.suggests(fits(gemm, vectors)); });
    if (widths.empty()) return false;
    const Halves rows = split(draft_, loop_name(stage, gemm.rows.back()), rows_);
    tile_registers(gemm, loop_names(stage, others(gemm)), {rows.outer, rows.inner}, widths.back());
    // Along the rows, a mask is read in long runs that the hardware prefetches, but each tile sweeps all
    // panels.
    const bool panels_stay =
        2 * gemm.product.column_operand_bytes <= static_cast<double>(draft_.target().l2_bytes);
    const Expr along_rows = draft_.flag({Kind::Other, stage.name()}, "row_tiles_outer", panels_stay);
    draft_.add(step::Reorder{{rows.outer, loop_name(stage, gemm.columns).dot("o")}}, along_rows);
    return true;
  }

 private:
  Expr hole(Kind kind, std::string_view name, std::vector<int64_t> values, int64_t suggested) {
    return draft_.hole({kind, name_}, name, std::move(values), suggested);
  }

  /// The axes besides the columns and the innermost one of the rows.
  static std::vector<Axis> others(const GemmForm& gemm) {
    return without(gemm.stage.axes, {gemm.rows.back(), gemm.columns});
  }

  [[nodiscard]] Expr fits(const GemmForm& gemm, const Expr& vectors) const {
    return cycles::registers_for(gemm.product, rows_, vectors) <= draft_.target().vector_registers;
  }

  /// A group stays in the first-level cache, unless the operands that it sweeps have outgrown the second:
  /// then it is large, so that they are swept less often.
  [[nodiscard]] int64_t tiles_in_group(double tile_bytes) const {
    const Target& target = draft_.target();
    const bool operands_stay = 4 * last_.product.column_operand_bytes <= static_cast<double>(target.l2_bytes);
    const auto room = static_cast<double>(operands_stay ? target.l1_bytes : target.l2_bytes) / 2;
    return std::clamp<int64_t>(std::llround(room / tile_bytes), 1, kMaxTilesInGroup);
  }

  /// As many as balance the threads, and more only while the packing stays negligible.
  [[nodiscard]] int64_t row_blocks(int64_t group_rows, int64_t chunks) const {
    if (chunks == 1) return 1;
    const int64_t extent = last_.rows.back().extent;
    const int64_t groups = ceil_div(extent, group_rows);
    const int64_t batch = element_count(extents_of(others(last_)));
    const int64_t threads = draft_.target().threads;
    const auto time_for = [&](int64_t blocks) {
      return ceil_div(batch * blocks, threads) * ((ceil_div(groups, blocks) * group_rows) + kRowsToPack);
    };
    const int64_t balanced = std::ranges::min(up_to(std::min(groups, 2 * threads)), {}, time_for);
    constexpr int64_t kRowsToHidePacking = 32 * kRowsToPack;
    return std::max(balanced, std::min(ceil_div(chunks, batch), extent / kRowsToHidePacking));
  }

  [[nodiscard]] bool repeats_work(const Stage& stage) const {
    const auto repeats = [&](const Stage& each) {
      return points_on(draft_.tree().find_block(each.name()).path) / points_of(each.all_axes());
    };
    // The last groups and blocks are partly empty, in every stage alike.
    constexpr double kRoundingSlack = 1.01;
    return repeats(stage) > kRoundingSlack * repeats(last_.stage);
  }

  /// Each panel of the column operands serves all the tiles of a group in turn.
  void tile_registers(const GemmForm& gemm, std::vector<Symbol> order, const Halves& rows,
                      int64_t suggested) {
    const Stage& stage = gemm.stage;
    const Expr vectors = draft_.hole({Kind::Vector, stage.name()}, "vectors",
                                     cycles::tile_widths(gemm.product, draft_.target()), suggested);
    draft_.require(fits(gemm, vectors));
    const Expr width = vectors * gemm.product.lanes;
    const Halves columns = split(draft_, loop_name(stage, gemm.columns), width);
    const Axis depth = reduction_axes(stage).front();
    const Halves steps = split(draft_, loop_name(stage, depth), std::gcd(depth.extent, kScoreDepthUnrolling));
    order.insert(order.end(),
                 {columns.outer, rows.outer, steps.outer, steps.inner, rows.inner, columns.inner});
    draft_.add(step::Reorder{order});
    draft_.add(step::Unroll{{steps.inner, rows.inner}});
    draft_.add(step::Vectorize{columns.inner});
    for (const Expr& load : gemm.column_operands)
      read_panels(draft_, stage, load, gemm.columns, width, {ComputeSite{chunk_}});
  }

  Draft& draft_;
  const GemmForm& last_;
  const cycles::Tiling& suggested_;
  Symbol name_;
  /// Of every product's register tile.
  Expr rows_ = 1;
  Symbol chunk_;
  Symbol group_;
};

}  // namespace

std::vector<Draft> tile_attention(const Draft& draft, const Block& block) {
  const std::vector<Stage> before = stages_before(draft.tree(), block);
  const auto is_spoken_for = [&](const Stage& stage) {
    return draft.scheduled.contains(stage.name()) || draft.is_pinned(stage);
  };
  if (std::ranges::none_of(before, has_reuse) || std::ranges::any_of(before, is_spoken_for) ||
      draft.has_loop_hints(block.stage)) {
    return {};
  }
  const std::optional<RatedGemm> last = product_form(draft, block.stage);
  if (!last || last->gemm.rows.back().extent < kRowsToPack) return {};

  const double rows = points_of(block.stage.axes) / static_cast<double>(last->gemm.columns.extent);
  double row_bytes = 0;
  double cycles = last->tiling.cycles;
  std::vector<std::optional<RatedGemm>> products;
  for (const Stage& stage : before) {
    const std::optional<RatedGemm>& product = products.emplace_back(product_form(draft, stage));
    if (has_reuse(stage) && !product) return {};
    if (product) cycles += product->tiling.cycles;
    row_bytes += points_of(stage.axes) * size_of(stage.values[0].type()) / rows;
  }

  std::vector<Draft> result{draft};
  AttentionTiler tiler(result[0], *last);
  tiler.tile_last(row_bytes, cycles);
  for (size_t i = 0; i < before.size(); ++i) {
    if (!tiler.attach(before[i], products[i])) return {};
  }
  result[0].estimated_cycles += cycles;
  return result;
}

}  // namespace lw::rules
