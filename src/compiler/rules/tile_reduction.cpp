// Schedules a reduction as a fast matrix product is: blocks for threads and caches, round a register tile.
//
//   for i, j, k:                    =>  at load: Panels[j / 16, k, j % 16] = B[k, j]
//     C[i, j] += A[i, k] * B[k, j]      parallel block of rows, block of columns:
//                                         for j by 16, i by 6:
//                                           for k: unroll 6 i: sums[i] += A[i, k] * Panels[j / 16, k, :]
//                                           unroll 6 i: C[i, j : j + 16] = sums[i]

#include <algorithm>

#include "compiler/ir/hints.h"
#include "compiler/rules/access.h"
#include "compiler/rules/gemm_form.h"
#include "compiler/rules/plain_loops.h"
#include "compiler/rules/rules.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

// Another axis for the vectors is worth measuring if the model puts it within this factor of the best.
constexpr double kWorthTrying = 1.3;
// A reduction loop this short is unrolled whole.
constexpr int64_t kShortLoop = 4;
constexpr int64_t kLongLoop = 64;
// Claiming a chunk this short takes a good part of its time.
constexpr double kShortChunkCycles = 500;
constexpr double kEnoughChunksPerThread = 16;

/// The most rows of a tile that leave room for the copies that hints ask for.
int64_t room_for_rows(const Draft& draft, const Stage& stage) {
  return kMaxUnrolledCopies /
         std::max<int64_t>(element_count(extents_of(draft.hinted_axes(stage, Hint::Kind::Unroll))), 1);
}

/// Adds the holes and steps for one GEMM form.
class Tiler {
 public:
  Tiler(Draft& draft, const GemmForm& gemm, const cycles::Tiling& suggested)
      : draft_(draft),
        stage_(gemm.stage),
        gemm_(gemm),
        suggested_(suggested),
        is_attached_(attach_depth(draft.tree().find_block(stage_.name())) > 0) {}

  void tile() {
    const cycles::Product& product = gemm_.product;
    const int64_t registers = draft_.target().vector_registers;
    const Expr rows = hole(Kind::Tile, "rows", up_to(std::min(product.rows, registers - 2)), suggested_.rows);
    const Expr vectors =
        hole(Kind::Vector, "vectors", cycles::tile_widths(product, draft_.target()), suggested_.vectors);
    draft_.require(cycles::registers_for(product, rows, vectors) <= registers);
    if (const int64_t room = room_for_rows(draft_, stage_); room < registers) draft_.require(rows <= room);
    // Fewer sums than this leave the core waiting for results.
    draft_.require(rows * vectors >=
                   std::min<int64_t>(draft_.target().fma_in_flight, suggested_.rows * suggested_.vectors));
    Expr width = vectors * product.lanes;
    if (gemm_.groups) {
      const Symbol loop = loop_name(stage_, gemm_.columns);
      draft_.add(step::Split{loop, product.columns, loop_name(stage_, *gemm_.groups), loop});
      width = minimum(width, product.columns);
    }

    const Levels columns = cut("column_blocks", loop_name(stage_, gemm_.columns), product.columns, width,
                               suggested_.vectors * product.lanes, suggested_.column_blocks);
    std::optional<Levels> row_levels;
    if (!gemm_.rows.empty()) {
      row_levels =
          cut("row_blocks", fused_rows(columns), product.rows, rows, suggested_.rows, suggested_.row_blocks);
    }
    const std::vector<ComputeSite> compute_sites = arrange(columns, row_levels);
    draft_.compute_sites[stage_.name()] = {compute_sites};
    if (product.computes_rows && row_levels) {
      // A tile's rows stay in the first-level cache while all the columns pass.
      std::vector<ComputeSite> innermost{{row_levels->tile, !column_tiles_outer_}};
      for (const ComputeSite& site : compute_sites)
        innermost.push_back({site.loop, site.when && column_tiles_outer_});
      draft_.compute_sites[stage_.name()] = {innermost, compute_sites};
    }
    for (const Expr& load : gemm_.column_operands) stage_operand(load, width, columns, compute_sites);
    draft_.estimated_cycles += suggested_.cycles;
  }

 private:
  /// One dimension's loops: over blocks, over a block's tiles, and inside a tile.
  struct Levels {
    Symbol block;
    Symbol tile;
    Symbol point;
  };

  Expr hole(Kind kind, std::string_view name, std::vector<int64_t> values, int64_t suggested) {
    return draft_.hole({kind, stage_.name()}, name, std::move(values), suggested);
  }

  Expr flag(std::string_view name, bool suggested) {
    return draft_.flag({Kind::Other, stage_.name()}, name, suggested);
  }

  Symbol fused_rows(const Levels& columns) {
    const std::vector<Symbol> loops = loop_names(stage_, gemm_.rows);
    if (loops.size() == 1) return loops[0];
    step::Reorder together{loop_names(stage_, gemm_.batch)};
    together.loops.insert(together.loops.end(), loops.begin(), loops.end());
    together.loops.insert(together.loops.end(), {columns.block, columns.tile, columns.point});
    draft_.add(together);
    const Symbol fused = loops.back().dot("all");
    draft_.add(step::Fuse{loops, fused});
    return fused;
  }

  /// Blocks are whole numbers of tiles, so only the last tile of all is ever partial.
  Levels cut(std::string_view hole_name, Symbol loop, int64_t extent, const Expr& tile,
             int64_t suggested_tile, int64_t suggested_blocks) {
    const int64_t most = std::min(ceil_div(extent, suggested_tile),
                                  std::max(8 * suggested_blocks, 16 * int64_t{draft_.target().threads}));
    const Expr blocks = is_attached_ ? 1 : hole(Kind::Parallel, hole_name, ladder(most), suggested_blocks);
    const Halves tiles = split(draft_, loop, tile);
    const Levels levels{loop.dot("block"), loop.dot("tile"), tiles.inner};
    draft_.add(step::Split{tiles.outer, ceil_div(ceil_div(extent, tile), blocks), levels.block, levels.tile});
    return levels;
  }

  /// Orders and marks the loops, and returns the innermost loop of a chunk.
  std::vector<ComputeSite> arrange(const Levels& columns, const std::optional<Levels>& rows) {
    std::vector<Symbol> blocks = loop_names(stage_, gemm_.batch);
    if (rows) blocks.push_back(rows->block);
    blocks.push_back(columns.block);
    step::Reorder order{blocks};
    if (rows) order.loops.push_back(rows->tile);
    order.loops.push_back(columns.tile);
    const std::vector<Symbol> reduced = loop_names(stage_, reduction_axes(stage_));
    order.loops.insert(order.loops.end(), reduced.begin(), reduced.end());
    if (rows) order.loops.push_back(rows->point);
    order.loops.push_back(columns.point);
    draft_.add(order);

    std::vector<ComputeSite> compute_sites{{columns.block}};
    block_depth(rows ? std::vector{rows->tile, columns.tile} : std::vector{columns.tile});
    if (rows) {
      const Expr blocks_swapped =
          is_attached_ ? boolean(false) : flag("column_blocks_outer", suggested_.column_blocks_outer);
      draft_.add(step::Reorder{{columns.block, rows->block}}, blocks_swapped);
      compute_sites = {{columns.block, !blocks_swapped}, {rows->block, blocks_swapped}};
      column_tiles_outer_ = flag("column_tiles_outer", suggested_.column_tiles_outer);
      draft_.add(step::Reorder{{columns.tile, rows->tile}}, column_tiles_outer_);
      draft_.add(step::Unroll{{rows->point}});
    }
    draft_.add(step::Vectorize{columns.point});
    if (!is_attached_ && suggested_.is_parallel) draft_.add(step::Parallel{worth_sharing(blocks)});
    return compute_sites;
  }

  /// The first of the loops over blocks, without those that would make the chunks too short.
  [[nodiscard]] std::vector<Symbol> worth_sharing(std::vector<Symbol> blocks) const {
    if (suggested_.cycles >= kShortChunkCycles * gemm_.product.batch) return blocks;
    std::vector<Axis> shared;
    for (const Axis& axis : gemm_.batch) {
      shared.push_back(axis);
      if (points_of(shared) >= kEnoughChunksPerThread * draft_.target().threads)
        return loop_names(stage_, shared);
    }
    return blocks;
  }

  /// Unrolls the innermost reduction loop, and moves part of the outermost out round a block's tiles.
  void block_depth(const std::vector<Symbol>& tiles) {
    const std::vector<Axis> hinted = draft_.hinted_axes(stage_, Hint::Kind::Unroll);
    if (!hinted.empty()) draft_.add(step::Unroll{loop_names(stage_, hinted)});
    const std::vector<Axis> reduced = without(real_axes(reduction_axes(stage_)), hinted);
    if (reduced.empty() || room_for_rows(draft_, stage_) < kShortLoop * draft_.target().vector_registers)
      return;
    Symbol first = loop_name(stage_, reduced.front());
    int64_t first_extent = reduced.front().extent;
    const Symbol last = loop_name(stage_, reduced.back());
    if (reduced.back().extent <= kShortLoop) {
      draft_.add(step::Unroll{{last}});
      if (reduced.size() == 1) return;
    }
    Expr steps = first_extent;
    if (reduced.back().extent > kShortLoop) {
      std::vector<int64_t> factors{1, 2, 4};
      // A remainder is peeled off, which only a long loop repays.
      std::erase_if(factors, [&](int64_t factor) {
        return reduced.back().extent % factor != 0 && reduced.back().extent < kLongLoop;
      });
      const Expr factor = hole(Kind::Unroll, "unroll", factors, factors.back());
      const Halves halves = split(draft_, last, factor);
      draft_.add(step::Unroll{{halves.inner}});
      if (first == last) {
        first = halves.outer;
        steps = ceil_div(steps, factor);
      }
    }
    if (!stage_.reduction || !stage_.reduction->combiner.builtin()) return;
    constexpr int64_t kMinBlockDepth = 128;
    const int64_t most = std::min(first_extent, gemm_.product.depth / kMinBlockDepth);
    const Expr blocks = hole(Kind::Tile, "depth_blocks", ladder(most), 1);
    const Halves halves = split(draft_, first, ceil_div(steps, blocks), blocks > 1);
    step::Reorder order{{halves.outer}};
    order.loops.insert(order.loops.end(), tiles.begin(), tiles.end());
    draft_.add(order, blocks > 1);
  }

  void stage_operand(const Expr& load, const Expr& width, const Levels& columns,
                     const std::vector<ComputeSite>& compute_sites) {
    const std::optional<Symbol> panels = pack_operand(draft_, gemm_, load, width, compute_sites);
    const bool is_large = gemm_.product.batch * gemm_.product.column_operand_bytes >
                          static_cast<double>(draft_.target().l1_bytes);
    if (!panels || !is_large || gemm_.rows.empty()) return;
    draft_.add(step::Prefetch{*panels, columns.tile},
               column_tiles_outer_ && flag(panels->str() + ".prefetch", true));
  }

  Draft& draft_;

  const Stage& stage_;
  const GemmForm& gemm_;
  const cycles::Tiling& suggested_;
  bool is_attached_;
  Expr column_tiles_outer_ = boolean(true);
};

}  // namespace

void tile_product(Draft& draft, const GemmForm& gemm, const cycles::Tiling& suggested) {
  Tiler(draft, gemm, suggested).tile();
}

std::vector<Draft> tile_reduction(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  // A register tile has no room for further unrolled axes of results.
  if (!stage.reduction ||
      !without(draft.hinted_axes(stage, Hint::Kind::Unroll), stage.reduction->axes).empty())
    return {};
  const std::vector<RatedGemm> choices = rank_gemm_forms(draft, stage);
  std::vector<Draft> result;
  for (const auto& [gemm, tiling] : choices) {
    if (result.size() == 2 || tiling.cycles > kWorthTrying * choices[0].tiling.cycles) break;
    if (tiling.rows > room_for_rows(draft, stage)) continue;
    tile_product(result.emplace_back(draft), gemm, tiling);
  }
  return result;
}

}  // namespace lw::rules
