#include "compiler/rules/multi_level.h"

#include <algorithm>

#include "compiler/cycles/chunks.h"
#include "compiler/rules/access.h"
#include "compiler/rules/leaves/stream_plan.h"

namespace lw::rules {
namespace {

using Kind = HoleRole::Kind;

constexpr int64_t kMaxLevel1 = 8;
// A reduction axis this short stays whole, and a longer one is not cut finer: sums would hardly stay in
// registers.
constexpr int64_t kMinDepthTile = 16;
constexpr int64_t kMaxDivisor = 256;

/// The ladder, the divisors and the whole.
std::vector<int64_t> tile_sizes(int64_t extent) {
  std::vector<int64_t> sizes = ladder(extent);
  for (int64_t size = 2; size <= std::min(extent, kMaxDivisor); ++size) {
    if (extent % size == 0) sizes.push_back(size);
  }
  sizes.push_back(extent);
  return sizes;
}

}  // namespace

MultiLevelTiler::MultiLevelTiler(Draft& draft, const GemmForm& gemm, const cycles::Tiling& suggested)
    : draft_(draft), gemm_(gemm), stage_(gemm.stage), suggested_(suggested) {
  const cycles::Product& product = gemm.product;
  const Target& target = draft.target();
  const auto level3 = [&](const Axis& axis, Kind kind, std::vector<int64_t> values, int64_t value) {
    return draft.hole({kind, stage_.name(), loop_name(stage_, axis)}, axis.name.str() + ".size3",
                      std::move(values), value);
  };
  const Expr vectors =
      level3(gemm.columns, Kind::Vector, cycles::tile_widths(product, target), suggested.vectors);
  sizes_[gemm.columns.name].level3 = vectors * product.lanes;

  Expr rows = 1;
  int64_t suggested_rows = 1;
  std::vector<int64_t> suggested_tiles;
  suggested_tiles.reserve(gemm.rows.size());
  for (auto axis = gemm.rows.rbegin(); axis != gemm.rows.rend(); ++axis) {
    suggested_tiles.push_back(std::min(axis->extent, suggested.rows / suggested_rows));
    const int64_t most = std::min<int64_t>(axis->extent, target.vector_registers - 2);
    sizes_[axis->name].level3 = level3(*axis, Kind::Tile, up_to(most), suggested_tiles.back());
    rows = rows * sizes_[axis->name].level3;
    suggested_rows *= suggested_tiles.back();
    // After each axis, so that the space never holds the combinations that have already overflowed.
    require_registers(draft, product, rows, vectors);
  }
  require_sums_in_flight(draft, rows * vectors, suggested_rows * suggested.vectors);

  add_level2_and_1(gemm.columns, suggested.vectors * product.lanes, suggested.column_blocks);
  int64_t blocks = suggested.row_blocks;
  for (const Axis& axis : gemm.rows) {
    add_level2_and_1(axis, suggested_tiles.back(), blocks);
    blocks = ceil_div(blocks, ceil_div(axis.extent, suggested_tiles.back()));
    suggested_tiles.pop_back();
  }
  for (const Axis& axis : gemm.batch) add_level2_and_1(axis, 1, axis.extent);
}

void MultiLevelTiler::add_level2_and_1(const Axis& axis, int64_t suggested_tile, int64_t suggested_blocks) {
  Sizes& sizes = sizes_[axis.name];
  const int64_t tiles = ceil_div(axis.extent, suggested_tile);
  const int64_t most = ceil_div(axis.extent, axis.name == gemm_.columns.name ? gemm_.product.lanes : 1);
  const HoleRole role{Kind::Tile, stage_.name(), loop_name(stage_, axis)};
  sizes.level2 =
      draft_.hole(role, axis.name.str() + ".size2", tile_sizes(most), ceil_div(tiles, suggested_blocks));
  sizes.level1 = draft_.hole(role, axis.name.str() + ".size1", ladder(std::min(most, kMaxLevel1)), 1);
  // No level runs far past the end of the axis.
  draft_.require((sizes.level2 * 3 / 4) * sizes.level3 < axis.extent);
  draft_.require((sizes.level1 - 1) * sizes.level2 * sizes.level3 < axis.extent);
}

std::vector<size_t> MultiLevelTiler::spatial_order() const {
  std::vector<Axis> axes = gemm_.batch;
  axes.insert(axes.end(), gemm_.rows.begin(), gemm_.rows.end());
  axes.push_back(gemm_.columns);
  std::vector<size_t> order(axes.size());
  std::ranges::transform(axes, order.begin(), [&](const Axis& axis) {
    return std::ranges::find(stage_.axes, axis.name, &Axis::name) - stage_.axes.begin();
  });
  return order;
}

Symbol MultiLevelTiler::tile_outer_levels(const Stage& owner, const std::vector<Axis>& axes) {
  std::vector<Symbol> level0;
  std::vector<Symbol> level1;
  step::Reorder order;
  for (const size_t d : spatial_order()) {
    const Sizes& sizes = sizes_.at(stage_.axes[d].name);
    const Symbol loop = loop_name(owner, axes[d]);
    order.loops.push_back(loop);
    if (axes[d].extent == 1) continue;
    level0.push_back(loop.dot("s0"));
    level1.push_back(loop.dot("s1"));
    draft_.add(step::Split{loop, sizes.level2 * sizes.level3, level1.back(), loop});
    draft_.add(step::Split{level1.back(), sizes.level1, level0.back(), level1.back()});
  }
  order.loops.insert(order.loops.begin(), level1.begin(), level1.end());
  order.loops.insert(order.loops.begin(), level0.begin(), level0.end());
  draft_.add(order);

  if (cycles::chunks_for(draft_.target(), suggested_.cycles) > 1) {
    const Expr levels = draft_.hole({Kind::Parallel, stage_.name()}, "parallel_levels", {1, 2}, 2);
    draft_.add(step::Parallel{level0});
    draft_.add(step::Parallel{level1}, equal(levels, 2));
  }
  compute_sites_ = {{level1.back()}};
  draft_.compute_sites[owner.name()] = {{Level::Tile, compute_sites_}, {Level::Chunk, {{level0.back()}}}};
  draft_.fusion.placements.erase(owner.name());
  return level1.back();
}

void MultiLevelTiler::tile_inner_levels() {
  std::vector<Symbol> level2;
  std::vector<Symbol> level3;
  for (const size_t d : spatial_order()) {
    const Axis& axis = stage_.axes[d];
    const Symbol loop = loop_name(stage_, axis);
    level2.push_back(loop.dot("s2"));
    level3.push_back(loop.dot("s3"));
    draft_.add(step::Split{loop, sizes_.at(axis.name).level3, level2.back(), level3.back()});
  }

  step::Reorder order;
  std::vector<Symbol> depth;
  const std::vector<Axis> reduced = reduction_axes(stage_);
  for (const Axis& axis : reduced) {
    const Symbol loop = loop_name(stage_, axis);
    std::vector<int64_t> sizes = tile_sizes(axis.extent);
    std::erase_if(sizes, [](int64_t size) { return size < kMinDepthTile; });
    const Expr size =
        draft_.hole({Kind::Tile, stage_.name(), loop}, axis.name.str() + ".size1", sizes, axis.extent);
    order.loops.push_back(loop.dot("r0"));
    depth.push_back(loop.dot("r1"));
    draft_.add(step::Split{loop, size, order.loops.back(), depth.back()});
  }
  for (const std::vector<Symbol>* level : {&level2, &depth, &level3}) {
    order.loops.insert(order.loops.end(), level->begin(), level->end());
  }
  draft_.add(order);

  const Expr factor = draft_.hole({Kind::Unroll, stage_.name()}, "unroll",
                                  ladder(std::min<int64_t>(4, reduced.back().extent)), 1);
  draft_.add(step::Unroll{{split(draft_, depth.back(), factor, factor > 1).inner}}, factor > 1);
  draft_.add(step::Vectorize{level3.back()});
  level3.pop_back();
  if (!level3.empty()) draft_.add(step::Unroll{level3});
  for (const Expr& load : gemm_.column_operands) {
    pack_operand(draft_, gemm_, load, sizes_.at(gemm_.columns.name).level3, compute_sites_);
  }
}

}  // namespace lw::rules
