// Schedules a reduction as a fast matrix product is: blocks for threads and caches, round a register tile.
//
//   for i, j, k:                    =>  at load: Panels[j / 16, k, j % 16] = B[k, j]
//     C[i, j] += A[i, k] * B[k, j]      parallel block of rows, block of columns:
//                                         for j by 16, i by 6:
//                                           for k: unroll 6 i: sums[i] += A[i, k] * Panels[j / 16, k, :]
//                                           unroll 6 i: C[i, j : j + 16] = sums[i]

#include <algorithm>
#include <numeric>
#include <ranges>

#include "compiler/ir/contraction.h"
#include "compiler/ir/hints.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/gemm_form.h"
#include "compiler/rules/leaves/instruction_forms.h"
#include "compiler/rules/leaves/leaf.h"
#include "compiler/rules/threads.h"
#include "compiler/schedule/operand_values.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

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

/// Lowering makes a version of a tile for each remainder.
double versions_of(const cycles::Product& product, const cycles::Tiling& tiling) {
  return (product.rows % tiling.rows == 0 ? 1 : 2) *
         (product.columns % (tiling.vectors * product.lanes) == 0 ? 1 : 2);
}

/// Adds the holes and steps for one GEMM form.
class Tiler {
 public:
  Tiler(Draft& draft, const GemmForm& gemm, const cycles::Tiling& suggested, const Enclosure& enclosure)
      : draft_(draft), stage_(gemm.stage), gemm_(gemm), suggested_(suggested), enclosure_(enclosure) {}

  /// `has_large_weights` says that the column operands of all pieces together outgrow the first-level cache.
  LeafLoops tile(bool has_large_weights) && {
    const cycles::Product& product = gemm_.product;
    const int64_t registers = draft_.target().vector_registers;
    const Expr rows =
        hole(Kind::Tile, "rows", cycles::tile_heights(product, draft_.target()), suggested_.rows);
    const Expr vectors =
        hole(Kind::Vector, "vectors", cycles::tile_widths(product, draft_.target()), suggested_.vectors);
    require_registers(draft_, product, rows, vectors);
    if (const int64_t room = room_for_rows(draft_, stage_); room < registers) draft_.require(rows <= room);
    require_sums_in_flight(draft_, rows * vectors, suggested_.rows * suggested_.vectors);

    prepare_rows(draft_, gemm_);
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
    LeafLoops loops;
    if (enclosure_.is_alone) loops.sites[Level::Tile] = compute_sites;
    if (enclosure_.is_alone && product.computes_rows && row_levels) {
      // A tile's rows stay in the first-level cache while all the columns pass.
      std::vector<ComputeSite>& innermost =
          loops.sites[Level::Step] = {{row_levels->tile, !column_tiles_outer_}};
      for (const ComputeSite& site : compute_sites)
        innermost.push_back({site.loop, site.when && column_tiles_outer_});
    }
    for (const Expr& load : gemm_.column_operands) {
      const std::optional<Symbol> panels = pack(load, width, compute_sites);
      if (!panels) continue;
      loops.panels = {gemm_.columns, width};
      if (has_large_weights && !gemm_.rows.empty())
        draft_.add(step::Prefetch{*panels, columns.tile},
                   column_tiles_outer_ && flag(panels->str() + ".prefetch", true));
    }
    return loops;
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
    const Expr blocks =
        !enclosure_.is_alone ? 1 : hole(Kind::Parallel, hole_name, ladder(most), suggested_blocks);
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
          !enclosure_.is_alone ? boolean(false) : flag("column_blocks_outer", suggested_.column_blocks_outer);
      draft_.add(step::Reorder{{columns.block, rows->block}}, blocks_swapped);
      compute_sites = {{columns.block, !blocks_swapped}, {rows->block, blocks_swapped}};
      column_tiles_outer_ = flag("column_tiles_outer", suggested_.column_tiles_outer);
      draft_.add(step::Reorder{{columns.tile, rows->tile}}, column_tiles_outer_);
      draft_.add(step::Unroll{{rows->point}});
    }
    draft_.add(step::Vectorize{columns.point});
    if (enclosure_.is_alone)
      draft_.add(step::Parallel{worth_sharing(blocks)},
                 uses_threads(draft_, stage_.name(), suggested_.cycles, suggested_.is_parallel));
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

  /// What depends on how far the depth is unrolled: the loop's own instructions, and the size of the code.
  [[nodiscard]] double cycles_if_unrolled(int64_t factor) const {
    constexpr double kLoopCycles = 0.5;
    const auto sums = static_cast<double>(suggested_.rows * suggested_.vectors);
    const cycles::Product& product = gemm_.product;
    const double steps =
        points_of(stage_.all_axes()) /
        (sums * product.terms_per_step * static_cast<double>(product.lanes * draft_.target().threads));
    const double instructions =
        (sums + static_cast<double>(suggested_.rows + suggested_.vectors)) * versions_of(product, suggested_);
    return (draft_.share_of_runs * steps * kLoopCycles / static_cast<double>(factor)) +
           cycles::cycles_for_code(instructions * static_cast<double>(factor));
  }

  /// The steps that are unrolled together share their sums of integers, which are then scaled once.
  void unroll_while_scaled_alike(const ScaledProduct& scaled, const std::vector<Axis>& reduced) {
    constexpr int64_t kMostSteps = 16;
    int64_t steps = 1;
    for (const Axis& axis : std::views::reverse(reduced)) {
      if (axis.bound || scaled.scaling_mentions(axis.name)) return;
      Symbol loop = loop_name(stage_, axis);
      const int64_t factor = std::gcd(axis.extent, kMostSteps / steps);
      if (factor < axis.extent) loop = split(draft_, loop, factor).inner;
      draft_.add(step::Unroll{{loop}});
      steps *= factor;
      if (factor < axis.extent) return;
    }
  }

  /// For a few rows, an operand from afar is not worth copying. Each tile would then fetch all of it for a
  /// part of each line, so the tiles take turns in short runs of the depth.
  bool read_in_one_pass(const Axis& depth, const std::vector<Symbol>& tiles) {
    if (gemm_.column_operands.size() != 1 || gemm_.product.instruction != nullptr || !depth.bound ||
        !stage_.reduction || !stage_.reduction->combiner.builtin())
      return false;
    const Expr& load = gemm_.column_operands.front();
    if (!comes_from_afar(draft_.tree(), load, draft_.target()) ||
        copy_policy(draft_.tree(), gemm_, load) != Copy::Never)
      return false;
    const Symbol runs =
        split(draft_, loop_name(stage_, depth), hole(Kind::Tile, "run", {16, 32, 64, 128}, 32)).outer;
    step::Reorder order{{runs}};
    order.loops.insert(order.loops.end(), tiles.begin(), tiles.end());
    draft_.add(order);
    draft_.add(step::Prefetch{load.name(), runs}, flag("prefetch", true));
    return true;
  }

  /// Unrolls the innermost reduction loop, and moves part of the outermost out round a block's tiles.
  void block_depth(const std::vector<Symbol>& tiles) {
    const std::vector<Axis> hinted = draft_.hinted_axes(stage_, Hint::Kind::Unroll);
    if (!hinted.empty()) draft_.add(step::Unroll{loop_names(stage_, hinted)});
    std::vector<Axis> reduced = without(real_axes(reduction_axes(stage_)), hinted);
    if (const Instruction* instruction = gemm_.product.instruction) {
      const Symbol steps = loop_name(stage_, reduced.back());
      draft_.add(step::Split{steps, instruction->depth, steps, steps.dot("terms")});
      draft_.add(step::Tensorize{steps.dot("terms"), std::string(instruction->name)});
      reduced.back().extent = ceil_div(reduced.back().extent, instruction->depth);
      if (const std::optional<ScaledProduct> scaled = as_scaled_product(stage_.values.front()))
        return unroll_while_scaled_alike(*scaled, reduced);
    }
    if (reduced.empty() || room_for_rows(draft_, stage_) < kShortLoop * draft_.target().vector_registers)
      return;
    if (reduced.size() == 1 && read_in_one_pass(reduced.front(), tiles)) return;
    Symbol first = loop_name(stage_, reduced.front());
    int64_t first_extent = reduced.front().extent;
    const Symbol last = loop_name(stage_, reduced.back());
    const bool is_short = reduced.back().extent <= kShortLoop && !reduced.back().bound;
    if (is_short) {
      draft_.add(step::Unroll{{last}});
      if (reduced.size() == 1) return;
    }
    Expr steps = first_extent;
    if (!is_short) {
      std::vector<int64_t> factors{1, 2, 4};
      // A remainder is peeled off, which only a long loop repays.
      std::erase_if(factors, [&](int64_t factor) {
        return factor > 1 && (reduced.back().bound ||
                              (reduced.back().extent % factor != 0 && reduced.back().extent < kLongLoop));
      });
      // LLVM reorders the additions that follow an instruction, across steps, and then runs out of registers.
      if (gemm_.product.instruction != nullptr && gemm_.product.spare_registers > 0) factors = {1};
      const Expr factor =
          hole(Kind::Unroll, "unroll", factors,
               std::ranges::min(factors, {}, [&](int64_t each) { return cycles_if_unrolled(each); }));
      const Halves halves = split(draft_, last, factor);
      draft_.add(step::Unroll{{halves.inner}});
      if (first == last) {
        first = halves.outer;
        steps = ceil_div(steps, factor);
      }
    }
    if (!stage_.reduction || !stage_.reduction->combiner.builtin() || !enclosure_.is_alone) return;
    constexpr int64_t kMinBlockDepth = 128;
    const int64_t most = std::min(first_extent, gemm_.product.depth / kMinBlockDepth);
    const Expr blocks = hole(Kind::Tile, "depth_blocks", ladder(most), 1);
    const Halves halves = split(draft_, first, ceil_div(steps, blocks), blocks > 1);
    step::Reorder order{{halves.outer}};
    order.loops.insert(order.loops.end(), tiles.begin(), tiles.end());
    draft_.add(order, blocks > 1);
  }

  /// An operand that is the same for all tiles of a chunk is copied once for them.
  std::optional<Symbol> pack(const Expr& load, const Expr& width, const std::vector<ComputeSite>& own_sites) {
    const Expr over_loops = draft_.tree().find_block(stage_.name()).block->bind(load);
    if (!enclosure_.tile_loop || mentions(over_loops, *enclosure_.tile_loop))
      return pack_operand(draft_, gemm_, load, width, own_sites);
    return pack_operand(draft_, gemm_, load, width, {{enclosure_.chunk_loop}}, true);
  }

  Draft& draft_;

  const Stage& stage_;
  const GemmForm& gemm_;
  const cycles::Tiling& suggested_;
  const Enclosure& enclosure_;
  Expr column_tiles_outer_ = boolean(true);
};

class ProductLeaf : public Leaf {
 public:
  ProductLeaf(const Draft& draft, const StageView& view, RatedGemm rated)
      : target_(draft.target()),
        stage_(view.stage),
        whole_(Piece::whole(stage_)),
        rated_(std::move(rated)),
        most_rows_(room_for_rows(draft, stage_)),
        result_(work_of_result(view, rated_.gemm.product.lanes)) {
    const GemmForm& gemm = rated_.gemm;
    const int64_t lanes = gemm.product.lanes;
    // The model of a tile counts one operation for each term, and a store for each result.
    const double operation = cycles::cycles_for({.arithmetic = 1}, target_);
    cycles::Work term = arithmetic_of_term(stage_, lanes);
    // The tile's rows share the work on a vector of columns.
    if (const std::optional<Factors> factors =
            factors_of(gemm.stage, gemm.stage.values.front(), gemm.columns.name))
      term.add(arithmetic_in({factors->column}, lanes), (1 / static_cast<double>(rated_.tiling.rows)) - 1);
    if (gemm.product.instruction == nullptr)
      slowdown_ = std::max(cycles::cycles_for(term, target_) / operation, 1.0);
    result_.stores = 0;
    for (const Expr& load : gemm.column_operands) {
      const Copy copy = copy_policy(draft.tree(), gemm, load);
      // A transposing copy takes a cycle an element, and a plain one a load and a store for each vector.
      if (copy == Copy::EachChunk) packing_ += 1;
      if (copy == Copy::Optional) packing_ += 2 / static_cast<double>(lanes);
    }
    for (size_t d = 0;
         d < std::min<size_t>(whole_.extents.size(), std::numeric_limits<std::uint64_t>::digits); ++d) {
      if (d >= stage_.axes.size() || !is_among(stage_.axes[d], gemm.rows))
        packed_axes_ |= std::uint64_t{1} << d;
    }
  }

  [[nodiscard]] std::string_view name() const override { return "tile"; }

  [[nodiscard]] bool has_own_blocks() const override { return rated_.gemm.product.rows > 1; }

  [[nodiscard]] bool shares_weights() const override { return rated_.gemm.product.packed_vectors > 0; }

  [[nodiscard]] LeafCost cost(const Piece& piece) const override {
    const GemmForm& gemm = rated_.gemm;
    const bool is_whole = piece.extents == whole_.extents;
    if (gemm.groups && piece.along(stage_, gemm.columns) % gemm.columns.extent != 0)
      return {.cycles = HUGE_VAL};
    // A piece might start inside a group, and an instruction's rows must be the same for all its columns.
    if (gemm.groups && gemm.product.instruction != nullptr && !is_whole) return {.cycles = HUGE_VAL};
    const cycles::Product product = is_whole ? gemm.product : product_of(piece);
    const cycles::Tiling tiling = is_whole ? rated_.tiling : cycles::choose_register_tile(product, target_);
    if (tiling.rows > most_rows_) return {.cycles = HUGE_VAL};
    const double results =
        product.batch * static_cast<double>(product.rows * ceil_div(product.columns, product.lanes));
    const double versions = versions_of(product, tiling);
    LeafCost cost{.cycles = (slowdown_ * tiling.cycles) + (results * cycles::cycles_for(result_, target_)),
                  .instructions = versions * static_cast<double>(tiling.rows * tiling.vectors) *
                                  (kShortLoop + result_.instructions())};
    if (is_whole) return cost;
    cost.packing = packing_ * product.batch * static_cast<double>(product.columns * product.depth);
    cost.packed_axes = packed_axes_;
    return cost;
  }

  LeafLoops schedule(Draft& draft, const Piece& piece, const Enclosure& enclosure) const override {
    const cycles::Product& all = rated_.gemm.product;
    const double weight_bytes = all.batch * all.column_operand_bytes;
    const bool has_large_weights = weight_bytes > static_cast<double>(target_.l1_bytes);
    if (enclosure.is_alone)
      return Tiler(draft, rated_.gemm, rated_.tiling, enclosure).tile(has_large_weights);

    GemmForm gemm = rated_.gemm;
    if (piece.extents != whole_.extents) {
      gemm.product = product_of(piece);
      const auto first_row = gemm.rows.end() - static_cast<std::ptrdiff_t>(row_axes_of(piece));
      gemm.batch.insert(gemm.batch.end(), gemm.rows.begin(), first_row);
      gemm.rows.erase(gemm.rows.begin(), first_row);
    }
    cycles::Tiling tiling = cycles::choose_register_tile(gemm.product, target_);
    // Weights come from afar, and are fetched a panel ahead. Other panels are swept if they stay in the
    // cache.
    const auto is_weight = [&](const Expr& load) { return is_known_at_load(draft.tree(), load.name()); };
    tiling.column_tiles_outer =
        (has_large_weights && std::ranges::any_of(gemm.column_operands, is_weight)) ||
        2 * gemm.product.batch * gemm.product.column_operand_bytes > static_cast<double>(target_.l2_bytes);
    LeafLoops loops = Tiler(draft, gemm, tiling, enclosure).tile(has_large_weights);
    if (gemm.groups) loops.panels = {stage_.axes[position_of(stage_, gemm.columns)], gemm.columns.extent};
    return loops;
  }

 private:
  /// The groups are no axis of the stage, but a part of the one that has the columns.
  [[nodiscard]] int64_t along_row(const Piece& piece, const Axis& row) const {
    const GemmForm& gemm = rated_.gemm;
    if (!gemm.groups || row.name != gemm.groups->name) return piece.along(stage_, row);
    return piece.along(stage_, gemm.columns) / gemm.columns.extent;
  }

  /// How many of the last row axes a register tile runs over. It can run from one row of an image into the
  /// next only if no edge cuts the piece short.
  [[nodiscard]] size_t row_axes_of(const Piece& piece) const {
    const std::vector<Axis>& rows = rated_.gemm.rows;
    const auto is_whole = [&](const Axis& axis) { return along_row(piece, axis) == axis.extent; };
    return !piece.has_edges || std::ranges::all_of(rows, is_whole) ? rows.size()
                                                                   : std::min<size_t>(rows.size(), 1);
  }

  [[nodiscard]] cycles::Product product_of(const Piece& piece) const {
    const GemmForm& gemm = rated_.gemm;
    cycles::Product product = gemm.product;
    product.columns = std::min(piece.along(stage_, gemm.columns), gemm.columns.extent);
    product.is_cut = product.columns < gemm.columns.extent;
    product.rows = 1;
    for (const Axis& axis : std::span(gemm.rows).last(row_axes_of(piece)))
      product.rows *= along_row(piece, axis);
    product.batch =
        piece.points_along(stage_, stage_.axes) / static_cast<double>(product.rows * product.columns);
    product.depth = 1;
    for (const int64_t extent : std::span(piece.extents).subspan(stage_.axes.size())) product.depth *= extent;
    product.column_operand_bytes *= static_cast<double>(product.columns * product.depth) /
                                    static_cast<double>(gemm.columns.extent * gemm.product.depth);
    return product;
  }

  const Target& target_;
  Stage stage_;
  Piece whole_;
  RatedGemm rated_;
  int64_t most_rows_;
  cycles::Work result_;
  double slowdown_ = 1;
  /// The cycles to copy one element of the column operands.
  double packing_ = 0;
  std::uint64_t packed_axes_ = 0;
};

}  // namespace

void add_products(Leaves& leaves, const Draft& draft, const StageView& view) {
  constexpr size_t kMaxForms = 2;
  const Stage& stage = view.stage;
  // A register tile has no room for further unrolled axes of results.
  if (!without(draft.hinted_axes(stage, Hint::Kind::Unroll), reduction_axes(stage)).empty()) return;
  std::vector<RatedGemm> forms = rank_gemm_forms(draft, stage);
  const auto has_instruction = [](const RatedGemm& form) { return form.gemm.product.instruction != nullptr; };
  const size_t most = kMaxForms + (std::ranges::any_of(forms, has_instruction) ? 1 : 0);
  for (RatedGemm& form : std::span(forms).first(std::min(forms.size(), most)))
    leaves.push_back(std::make_shared<ProductLeaf>(draft, view, std::move(form)));
}

}  // namespace lw::rules
