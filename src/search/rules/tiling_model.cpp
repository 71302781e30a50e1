#include "search/rules/tiling_model.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "search/rules/plain_loops.h"

namespace lw {
namespace {

// Cores start two multiply-adds and two vector loads a cycle.
constexpr double kIssueWidth = 2;
// Setting up a tile's loop and leaving it.
constexpr double kCyclesPerTile = 16;
// A tile at the very limit of the load ports, or of the adders' latency, does not quite reach it.
constexpr double kHeadroom = 1.15;

double tile_cycles(const Product& product, const Target& target, int64_t rows, int64_t columns) {
  if (rows == 0 || columns == 0) return 0;
  const auto vectors = static_cast<double>(ceil_div(columns, product.lanes));
  const double sums = static_cast<double>(rows) * vectors;
  const double loads = static_cast<double>(rows) + (vectors * product.loads_per_vector);
  // Fewer loads for the same sums also mean less traffic from the caches.
  const double each_step =
      std::max({sums, kHeadroom * target.fma_in_flight, kHeadroom * loads}) + (0.05 * loads);
  return (each_step / kIssueWidth * static_cast<double>(product.depth)) + (sums * product.stores_per_vector) +
         kCyclesPerTile;
}

double product_cycles(const Product& product, const Target& target, int64_t rows, int64_t vectors) {
  const int64_t width = vectors * product.lanes;
  const auto row_of_tiles = [&](int64_t height) {
    const int64_t whole = product.columns / width;
    return (static_cast<double>(whole) * tile_cycles(product, target, height, width)) +
           tile_cycles(product, target, height, product.columns % width);
  };
  const int64_t whole = product.rows / rows;
  return product.batch *
         ((static_cast<double>(whole) * row_of_tiles(rows)) + row_of_tiles(product.rows % rows));
}

Tiling choose_register_tile(const Product& product, const Target& target) {
  Tiling best{.cycles = HUGE_VAL};
  for (int64_t vectors = 1; vectors <= std::min(ceil_div(product.columns, product.lanes), kMaxTileVectors);
       ++vectors) {
    for (int64_t rows = 1; rows <= product.rows && registers_for(rows, vectors) <= target.vector_registers;
         ++rows) {
      const double cycles = product_cycles(product, target, rows, vectors);
      if (cycles < best.cycles) best = {.rows = rows, .vectors = vectors, .cycles = cycles};
    }
  }
  return best;
}

int64_t parts_to_fit(double bytes, double room) {
  return std::max<int64_t>(1, static_cast<int64_t>(std::ceil(bytes / room)));
}

}  // namespace

Tiling choose_tiling(const Product& product, const Target& target) {
  Tiling tiling = choose_register_tile(product, target);
  const int64_t row_tiles = ceil_div(product.rows, tiling.rows);
  const int64_t column_tiles = ceil_div(product.columns, tiling.vectors * product.lanes);
  const int64_t chunks = parts_to_fit(static_cast<double>(chunks_for(target, tiling.cycles)), product.batch);
  // What is reused keeps to half of the cache, and leaves the rest to what streams through.
  const double room = static_cast<double>(target.l2_bytes) / 2;

  if (product.column_operand_bytes <= room && row_tiles >= 4 * chunks) {
    // The column operand stays in the cache whole, and the rows stream past it once.
    tiling.row_blocks = chunks;
    return tiling;
  }
  // A block of rows stays in the cache, and the column operand's panels stream past it.
  tiling.column_tiles_outer = true;
  tiling.row_blocks = std::min(row_tiles, parts_to_fit(product.row_operand_bytes, room));
  tiling.column_blocks = std::min(column_tiles, ceil_div(chunks, tiling.row_blocks));
  tiling.column_blocks_outer = product.column_operand_bytes > product.row_operand_bytes;
  if (tiling.column_blocks_outer) {
    tiling.column_blocks =
        std::min(column_tiles, round_up(tiling.column_blocks, std::min<int64_t>(chunks, target.threads)));
  } else {
    tiling.row_blocks =
        std::min(row_tiles, round_up(tiling.row_blocks, std::min<int64_t>(chunks, target.threads)));
  }
  tiling.row_blocks =
      std::min(row_tiles, std::max(tiling.row_blocks, ceil_div(chunks, tiling.column_blocks)));
  return tiling;
}

}  // namespace lw
