// Tiles a product for a GPU, with both operands read through shared memory.
//
//   for i, j, k:                    =>  blocks over tiles of C, threads over parts of a tile:
//     C[i, j] += A[i, k] * B[k, j]        for k by 16:
//                                           shared SA, SB = the tiles of A and B; barrier
//                                           unroll k, i, j: sums[i, j] += SA[i, k] * SB[k, j]
//                                         unroll i, j: C[i, j] = sums[i, j]

#include <algorithm>
#include <numeric>

#include "compiler/rules/access.h"
#include "compiler/rules/gpu/gpu_loops.h"
#include "compiler/rules/gpu/gpu_rules.h"
#include "compiler/rules/gpu/product.h"

namespace lw::rules {
namespace {

constexpr int64_t kMostParts = 128;
/// The results of a tile that is large enough to keep a multiprocessor busy.
constexpr double kResultsOfGoodTile = 128 * 128;
/// With 4 by 8 threads, a warp reads the fewest distinct operands.
constexpr int64_t kColumnsOfWarp = 8;

/// The copy of an operand that goes into shared memory, and its dimensions along the side and the depth.
struct SharedOperand {
  Symbol stage;
  size_t dimensions = 0;
  size_t side = 0;
  size_t depth = 0;

  /// All its dimensions, ending in those two.
  [[nodiscard]] std::vector<size_t> order(bool depth_last) const {
    std::vector<size_t> all(dimensions);
    std::iota(all.begin(), all.end(), 0);
    std::erase_if(all, [&](size_t d) { return d == side || d == depth; });
    all.push_back(depth_last ? side : depth);
    all.push_back(depth_last ? depth : side);
    return all;
  }

  [[nodiscard]] step::Layout layout(bool depth_last) const {
    const std::vector<size_t> all = order(depth_last);
    return {stage, {all.begin(), all.end()}};
  }
};

/// The loops of one side, outermost first.
struct SideLoops {
  Symbol block;
  Symbol copy;
  Symbol thread;
  Symbol run;
};

class BlockTiler {
 public:
  BlockTiler(Draft& draft, Stage stage, BlockProduct product)
      : draft_(draft), stage_(std::move(stage)), product_(std::move(product)) {}

  /// Returns false if the operands cannot be told apart. The draft must then be dropped.
  bool tile(const BlockTile<Expr>& tile) {
    order_loops(draft_, stage_, {product_.batch, product_.rows.axes, product_.columns.axes, product_.depth});
    const Symbol rows = fuse_axes(draft_, stage_, product_.rows.axes, "rows");
    const Symbol columns = fuse_axes(draft_, stage_, product_.columns.axes, "columns");
    const Symbol depth = fuse_axes(draft_, stage_, product_.depth, "depth");
    const std::optional<SharedOperand> left = cache(product_.rows.tensor, rows, columns, depth);
    const std::optional<SharedOperand> right =
        left ? cache(product_.columns.tensor, columns, rows, depth) : std::nullopt;
    if (!right) return false;

    const Symbol fills = arrange(split_side(rows, tile.rows), split_side(columns, tile.columns), depth, tile);
    const Expr is_doubled = draft_.flag({HoleRole::Kind::Other, stage_.name()}, "double_buffer", true);
    share(*left, product_.size.rows, tile.rows.run, fills, is_doubled);
    share(*right, product_.size.columns, tile.columns.run, fills, is_doubled);
    draft_.scheduled.insert(stage_.name());
    return true;
  }

 private:
  std::optional<SharedOperand> cache(Symbol tensor, Symbol side, Symbol other_side, Symbol depth) {
    const size_t first = draft_.tree().find_block(stage_.name()).block->bindings.size();
    const bool is_constant = is_known_at_load(draft_.tree(), tensor);
    SharedOperand operand{draft_.fresh_tensor_name(tensor.str() + (is_constant ? "_packed" : "_shared"))};
    if (!draft_.try_add(step::CacheOperand{tensor, stage_.name(), operand.stage})) return std::nullopt;
    const std::span loops = std::span(draft_.tree().find_block(stage_.name()).block->bindings).subspan(first);
    const auto dimension_of = [&](Symbol loop) -> size_t {
      return std::ranges::find(loops, Expr::var(loop)) - loops.begin();
    };
    operand = {operand.stage, loops.size(), dimension_of(side), dimension_of(depth)};
    if (std::max(operand.side, operand.depth) == loops.size() || dimension_of(other_side) < loops.size())
      return std::nullopt;
    if (!is_known_at_load(draft_.tree(), operand.stage)) return operand;

    draft_.add(operand.layout(false));
    draft_.hints.push_back({operand.stage, Hint::Kind::Root});
    const Symbol packed = std::exchange(operand.stage, draft_.fresh_tensor_name(tensor.str() + "_shared"));
    draft_.add(step::CacheRead{packed, stage_.name(), operand.stage});
    return operand;
  }

  SideLoops split_side(Symbol loop, const TileSide<Expr>& tile) {
    const SideLoops loops{loop.dot("block"), loop.dot("copy"), loop.dot("thread"), loop.dot("run")};
    draft_.add(step::Split{loop, tile.in_block(), loops.block, loops.copy});
    draft_.add(step::Split{loops.copy, tile.threads * tile.run, loops.copy, loops.thread});
    draft_.add(step::Split{loops.thread, tile.run, loops.thread, loops.run});
    return loops;
  }

  /// Returns the loop in each iteration of which the shared memory is filled.
  Symbol arrange(const SideLoops& rows, const SideLoops& columns, Symbol depth, const BlockTile<Expr>& tile) {
    const Symbol fill = depth.dot("fill");
    const Symbol partner = depth.dot("thread");
    const Symbol steps = depth.dot("step");
    const Symbol warp = columns.thread.dot("warp");
    draft_.add(step::Split{depth, tile.depth(), fill, partner});
    draft_.add(step::Split{partner, tile.steps, partner, steps});
    const Expr across = draft_.hole({HoleRole::Kind::Other, stage_.name()}, "columns_of_warp",
                                    doublings(kColumnsOfWarp / 2, 2 * kColumnsOfWarp), kColumnsOfWarp);
    draft_.add(step::Split{columns.thread, across, warp, columns.thread});
    // Shared memory serves a warp's vectors twice as fast if each thread wants the same as a neighbour in its
    // group of four.
    const Symbol pair = rows.thread.dot("pair");
    const Expr paired = draft_.hole({HoleRole::Kind::Other, stage_.name()}, "rows_side_by_side", {1, 2}, 2);
    draft_.add(step::Split{rows.thread, paired, rows.thread, pair});
    draft_.add(step::Reorder{{rows.block, columns.block, rows.copy, columns.copy, partner, warp, rows.thread,
                              columns.thread, pair, fill, steps, rows.run, columns.run}});

    step::BindBlocks blocks{loop_names(stage_, product_.batch)};
    blocks.loops.insert(blocks.loops.end(), {rows.block, columns.block});
    draft_.add(blocks);
    draft_.add(step::BindThreads{{partner, warp, rows.thread, columns.thread, pair}});
    draft_.add(step::Vectorize{columns.run});
    draft_.add(step::BindVirtual{{rows.copy, columns.copy}});
    draft_.add(step::Unroll{{steps, rows.run}});
    return fill;
  }

  void share(const SharedOperand& operand, const ProductSize::Side& side, const Expr& run, Symbol fills,
             const Expr& is_doubled) {
    draft_.add(step::ComputeShared{operand.stage, fills});
    // A thread reads a run as one vector. Without runs, it reads several steps as one.
    const Expr stays_as_fetched = side.is_fetched_by_depth ? equal(run, 1) : boolean(false);
    draft_.add(operand.layout(true), stays_as_fetched);
    draft_.add(operand.layout(false), !stays_as_fetched);
    if (side.is_fetched_by_depth) draft_.add(step::PadRows{operand.stage, kRowGap});
    const std::vector<size_t> order = operand.order(side.is_fetched_by_depth);
    step::Reorder reorder;
    for (const size_t d : order) reorder.loops.push_back(operand.stage.dot(fmt::format("d{}", d)));
    if (!std::ranges::is_sorted(order)) draft_.add(reorder);
    draft_.add(step::Cooperate{operand.stage, side.width});
    draft_.add(step::DoubleBuffer{operand.stage}, is_doubled);
    draft_.scheduled.insert(operand.stage);
  }

  Draft& draft_;
  Stage stage_;
  BlockProduct product_;
};

BlockTile<Expr> holes_around(Draft& draft, Symbol stage, const BlockTile<int64_t>& best,
                             const TileChoices& choices) {
  const auto hole = [&](std::string_view loop, std::string_view level, const std::vector<int64_t>& values,
                        int64_t suggested) {
    return draft.hole({HoleRole::Kind::Tile, stage, stage.dot(loop)}, fmt::format("{}_{}", loop, level),
                      values, suggested);
  };
  const auto side = [&](std::string_view loop, const TileChoices::Side& values,
                        const TileSide<int64_t>& suggested) {
    return TileSide<Expr>{hole(loop, "copies", values.copies, suggested.copies),
                          hole(loop, "threads", values.threads, suggested.threads),
                          hole(loop, "run", values.run, suggested.run)};
  };
  return {side("row", choices.rows, best.rows), side("column", choices.columns, best.columns),
          hole("depth", "threads", choices.partners, best.partners),
          hole("depth", "steps", choices.steps, best.steps),
          hole("depth", "parts", choices.parts, best.parts)};
}

/// With `cut`, the reduction is cut into parts along that axis.
std::optional<Draft> tiled(Draft draft, Stage stage, BlockProduct product, const TileChoices& choices,
                           const std::optional<Axis>& cut) {
  const Gpu& gpu = *draft.target().gpu;
  const std::optional<RatedTile> best = best_tile(product.size, gpu, choices);
  if (!best) return std::nullopt;
  draft.estimated_cycles += best->cycles;
  const Symbol name = cut ? draft.fresh_tensor_name(stage.name().str() + "_parts") : stage.name();
  const BlockTile<Expr> tile = holes_around(draft, name, best->tile, choices);
  for (const Expr& condition : tile.conditions(product.size, gpu)) draft.require(condition);
  if (cut) {
    stage = factor_into(draft, stage, *cut, tile.parts, name);
    product.batch.insert(product.batch.begin(), stage.axes.front());
  }
  if (!BlockTiler(draft, std::move(stage), std::move(product)).tile(tile)) return std::nullopt;
  return draft;
}

/// The numbers of parts that cut an axis into equal runs of whole vectors.
std::vector<int64_t> parts_of(const Axis& axis) {
  std::vector<int64_t> parts = ladder(kMostParts);
  std::erase_if(parts,
                [&](int64_t count) { return count == 1 || axis.extent % (count * kVectorElements) != 0; });
  return parts;
}

}  // namespace

std::vector<Draft> tile_for_blocks(const Draft& draft, const Block& block) {
  const Stage& stage = block.stage;
  const std::optional<BlockProduct> product = as_product(draft, stage);
  if (!product) return {};
  std::vector<Draft> drafts;
  if (std::optional<Draft> whole = tiled(draft, stage, *product, {}, std::nullopt))
    drafts.push_back(std::move(*whole));

  const Axis longest = std::ranges::max(product->depth, {}, &Axis::extent);
  const TileChoices in_parts{.parts = parts_of(longest)};
  const auto multiprocessors = static_cast<double>(draft.target().gpu->multiprocessors);
  if (in_parts.parts.empty() || points_of(stage.axes) >= kResultsOfGoodTile * multiprocessors) return drafts;
  if (std::optional<Draft> cut = tiled(draft, stage, *product, in_parts, longest))
    drafts.push_back(std::move(*cut));
  return drafts;
}

}  // namespace lw::rules
