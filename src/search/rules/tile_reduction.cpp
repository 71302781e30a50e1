#include <algorithm>
#include <numeric>

#include "search/rules/access.h"
#include "search/rules/panels.h"
#include "search/rules/plain_loops.h"
#include "search/rules/rules.h"
#include "search/rules/tiling_model.h"

namespace lw {
namespace {

// Another axis for the vectors is worth measuring if the model puts it within this factor of the best.
constexpr double kWorthTrying = 1.3;
// A reduction loop this short is unrolled whole.
constexpr int64_t kShortLoop = 4;
// Copying an operand into panels pays if each element is then used by this many rows.
constexpr int64_t kRowsToRepayCopy = 8;

/// The roles of a reduction's spatial axes, and how it reads the operands that vary along the columns.
struct Roles {
  Axis columns;
  std::vector<Axis> rows;
  std::vector<Axis> batch;
  std::vector<Expr> column_operands;
  Product product;
};

enum class Copy : std::uint8_t { Never, AtLoad, Optional, EachChunk };

Copy copy_policy(const LoopTree& tree, const Stage& stage, const Roles& roles, const Expr& load) {
  if (!can_read_panels(stage, load, roles.columns)) return Copy::Never;
  if (is_known_at_load(tree, load.name())) return Copy::AtLoad;
  if (roles.product.rows < kRowsToRepayCopy) return Copy::Never;
  if (stride_along(tree, load, roles.columns) != 1) return Copy::EachChunk;
  return tree.tensor(load.name()).role == Role::Input ? Copy::Optional : Copy::Never;
}

double bytes_read(const LoopTree& tree, const Roles& roles, const Expr& load) {
  auto bytes = static_cast<double>(element_count(tree.tensor(load.name()).shape) * size_of(load.type()));
  for (const Axis& axis : roles.batch) {
    if (mentions(load, axis.name)) bytes /= static_cast<double>(axis.extent);
  }
  return bytes;
}

Roles assign_roles(const Draft& draft, const Stage& stage, const Axis& columns) {
  const LoopTree& tree = draft.tree();
  const Expr written = written_element(tree, stage);
  const std::vector<Expr> loads = stage.loads();
  Roles roles{columns};
  std::ranges::copy_if(loads, std::back_inserter(roles.column_operands),
                       [&](const Expr& load) { return mentions(load, columns.name); });

  // A chunk's part of a computed operand is a box, which stays tight only over the last two axes of a window.
  const bool reads_stage = std::ranges::any_of(loads, [&](const Expr& load) {
    return tree.storage.contains(load.name()) && !is_known_at_load(tree, load.name());
  });
  const std::vector<Axis> axes = in_memory_order(tree, written, stage.axes);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->name == columns.name) continue;
    const auto uses = [&](const Expr& load) { return mentions(load, axis->name); };
    const auto slides = [&](const Expr& load) { return slides_along(stage, load, *axis); };
    const bool keeps_box =
        roles.rows.empty() || (roles.rows.size() == 1 && std::ranges::any_of(loads, slides));
    const bool is_row =
        axis->extent > 1 && std::ranges::none_of(roles.column_operands, uses) && (!reads_stage || keeps_box);
    std::vector<Axis>& group = is_row ? roles.rows : roles.batch;
    group.insert(group.begin(), *axis);
  }

  Product& product = roles.product;
  const std::vector<Axis> reduced = real_axes(reduction_axes(stage));
  product.batch = points_of(roles.batch);
  product.rows = element_count(extents_of(roles.rows));
  product.columns = columns.extent;
  product.depth = element_count(extents_of(reduced));
  product.registers_per_sum = registers_per_sum(stage);
  product.lanes = draft.lanes(stage.values[0].type());
  const auto scattered = static_cast<double>(2 * product.lanes);
  product.stores_per_vector = stride_along(tree, written, columns) == 1 ? 1 : scattered;
  product.loads_per_vector = 0;
  for (const Expr& load : loads) {
    const bool varies = mentions(load, columns.name);
    (varies ? product.column_operand_bytes : product.row_operand_bytes) += bytes_read(tree, roles, load);
    if (!varies) continue;
    const Copy copy = copy_policy(tree, stage, roles, load);
    const bool contiguous = copy != Copy::Never || stride_along(tree, load, columns) == 1;
    product.loads_per_vector += contiguous ? 1 : scattered;
    if (copy == Copy::EachChunk) product.loads_per_vector += scattered / static_cast<double>(product.rows);
  }
  return roles;
}

/// Adds the holes and steps for one choice of roles.
class Tiler {
 public:
  Tiler(Draft& draft, const Block& block, const Roles& roles, const Tiling& suggested)
      : draft_(draft), block_(block), stage_(block.stage), roles_(roles), suggested_(suggested) {}

  void tile() {
    const Product& product = roles_.product;
    const int64_t registers = draft_.target().vector_registers;
    const Expr rows = hole("rows", up_to(std::min(product.rows, registers - 2)), suggested_.rows);
    const Expr vectors =
        hole("vectors", up_to(std::min(ceil_div(product.columns, product.lanes), kMaxTileVectors)),
             suggested_.vectors);
    draft_.require(registers_for(product, rows, vectors) <= registers);
    // Fewer sums than this leave the core waiting for results.
    draft_.require(rows * vectors >=
                   std::min<int64_t>(draft_.target().fma_in_flight, suggested_.rows * suggested_.vectors));
    const Expr width = vectors * product.lanes;

    const Levels columns = cut("column_blocks", loop_name(stage_, roles_.columns), product.columns, width,
                               suggested_.vectors * product.lanes, suggested_.column_blocks);
    std::optional<Levels> row_levels;
    if (!roles_.rows.empty())
      row_levels =
          cut("row_blocks", fused_rows(), product.rows, rows, suggested_.rows, suggested_.row_blocks);
    const std::vector<Home> homes = arrange(columns, row_levels);
    draft_.homes[stage_.name()] = {homes};
    for (const Expr& load : roles_.column_operands) stage_operand(load, width, columns, homes);
    draft_.estimated_cycles += suggested_.cycles;
  }

 private:
  /// One dimension's loops: over blocks, over a block's tiles, and inside a tile.
  struct Levels {
    Symbol block;
    Symbol tile;
    Symbol point;
  };

  static std::vector<int64_t> up_to(int64_t limit) {
    std::vector<int64_t> values(limit);
    std::iota(values.begin(), values.end(), 1);
    return values;
  }

  Expr hole(std::string_view name, std::vector<int64_t> values, int64_t suggested) {
    return draft_.hole(stage_.name().dot(name), std::move(values), suggested);
  }

  Expr flag(std::string_view name, bool suggested) { return equal(hole(name, {0, 1}, suggested ? 1 : 0), 1); }

  Symbol fused_rows() {
    const std::vector<Symbol> loops = loop_names(stage_, roles_.rows);
    if (loops.size() == 1) return loops[0];
    step::Reorder together{loop_names(stage_, roles_.batch)};
    together.loops.insert(together.loops.end(), loops.begin(), loops.end());
    const Symbol columns = loop_name(stage_, roles_.columns);
    together.loops.insert(together.loops.end(),
                          {columns.dot("block"), columns.dot("tile"), columns.dot("i")});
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
    const Expr blocks = hole(hole_name, ladder(most), suggested_blocks);
    const Halves tiles = split(draft_, loop, tile);
    const Levels levels{loop.dot("block"), loop.dot("tile"), tiles.inner};
    draft_.add(step::Split{tiles.outer, ceil_div(ceil_div(extent, tile), blocks), levels.block, levels.tile});
    return levels;
  }

  /// Orders and marks the loops, and returns the innermost loop of a chunk.
  std::vector<Home> arrange(const Levels& columns, const std::optional<Levels>& rows) {
    std::vector<Symbol> blocks = loop_names(stage_, roles_.batch);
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

    std::vector<Home> homes{{columns.block}};
    block_depth(rows ? std::vector{rows->tile, columns.tile} : std::vector{columns.tile});
    if (rows) {
      const Expr blocks_swapped = flag("column_blocks_outer", suggested_.column_blocks_outer);
      draft_.add(step::Reorder{{columns.block, rows->block}}, blocks_swapped);
      homes = {{columns.block, !blocks_swapped}, {rows->block, blocks_swapped}};
      column_tiles_outer_ = flag("column_tiles_outer", suggested_.column_tiles_outer);
      draft_.add(step::Reorder{{columns.tile, rows->tile}}, column_tiles_outer_);
      draft_.add(step::Unroll{{rows->point}});
    }
    draft_.add(step::Vectorize{columns.point});
    if (chunks_for(draft_.target(), suggested_.cycles) > 1) draft_.add(step::Parallel{blocks});
    return homes;
  }

  /// Unrolls the innermost reduction loop, and moves part of the outermost out round a block's tiles.
  void block_depth(const std::vector<Symbol>& tiles) {
    const std::vector<Axis> reduced = real_axes(reduction_axes(stage_));
    if (reduced.empty()) return;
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
      std::erase_if(factors, [&](int64_t factor) { return reduced.back().extent % factor != 0; });
      const Expr factor = hole("unroll", factors, factors.back());
      const Halves halves = split(draft_, last, factor);
      draft_.add(step::Unroll{{halves.inner}});
      if (first == last) {
        first = halves.outer;
        steps = steps / factor;
      }
    }
    if (!stage_.reduction || !stage_.reduction->combiner.builtin()) return;
    constexpr int64_t kMinBlockDepth = 128;
    const int64_t most = std::min(first_extent, roles_.product.depth / kMinBlockDepth);
    const Expr blocks = hole("depth_blocks", ladder(most), 1);
    const Halves halves = split(draft_, first, ceil_div(steps, blocks), blocks > 1);
    step::Reorder order{{halves.outer}};
    order.loops.insert(order.loops.end(), tiles.begin(), tiles.end());
    draft_.add(order, blocks > 1);
  }

  void stage_operand(const Expr& load, const Expr& width, const Levels& columns,
                     const std::vector<Home>& homes) {
    const Copy copy = copy_policy(draft_.tree(), stage_, roles_, load);
    if (copy == Copy::Never) return;
    if (copy == Copy::AtLoad) {
      const Symbol panels = read_panels(draft_, stage_, load, roles_.columns, width);
      const bool is_large =
          roles_.product.column_operand_bytes > static_cast<double>(draft_.target().l1_bytes);
      if (is_large && !roles_.rows.empty()) {
        draft_.add(step::Prefetch{panels, columns.tile},
                   column_tiles_outer_ && flag(panels.str() + ".prefetch", true));
      }
      return;
    }
    const bool is_large = roles_.product.column_operand_bytes > static_cast<double>(draft_.target().l1_bytes);
    const Expr when = copy == Copy::Optional ? flag(load.name().str() + ".copy", is_large) : boolean(true);
    read_panels(draft_, stage_, load, roles_.columns, width, homes, when);
  }

  Draft& draft_;
  const Block& block_;
  const Stage& stage_;
  const Roles& roles_;
  const Tiling& suggested_;
  Expr column_tiles_outer_ = boolean(true);
};

}  // namespace

std::vector<Draft> tile_reduction(const Draft& draft, const Block& block) {
  if (!block.stage.reduction || is_known_at_load(draft.tree(), block.stage.name())) return {};
  std::vector<std::pair<Roles, Tiling>> choices;
  for (const Axis& columns : real_axes(block.stage.axes)) {
    const Roles roles = assign_roles(draft, block.stage, columns);
    if (registers_for(roles.product, 1, 1) > draft.target().vector_registers) continue;
    // Where vectors would be gathered and never reused, the reduction's own axis serves them better.
    if (roles.product.loads_per_vector > static_cast<double>(roles.product.lanes * roles.product.rows))
      continue;
    choices.emplace_back(roles, choose_tiling(roles.product, draft.target()));
  }
  std::ranges::stable_sort(choices, {}, [](const auto& choice) { return choice.second.cycles; });

  std::vector<Draft> result;
  for (const auto& [roles, tiling] : choices) {
    if (result.size() == 2 || tiling.cycles > kWorthTrying * choices[0].second.cycles) break;
    Tiler(result.emplace_back(draft), block, roles, tiling).tile();
  }
  return result;
}

}  // namespace lw
