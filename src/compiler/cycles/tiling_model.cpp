#include "compiler/cycles/tiling_model.h"

#include <algorithm>
#include <cmath>

#include "compiler/cycles/chunks.h"
#include "compiler/cycles/memory.h"
#include "support/base/arithmetic.h"
#include "support/runtime/memory.h"

namespace lw::cycles {
namespace {

constexpr int64_t kMaxTileVectors = 7;
// A tile at the very limit of the load ports, or of the adders' latency, does not quite reach it.
constexpr double kHeadroom = 1.15;
// Fewer tiles than this share a panel too briefly to hide fetching the next. So a block of rows is not cut
// further even if it outgrows the cache: the rows are a thin stream, which the hardware prefetches.
constexpr int64_t kMaxTilesToStream = 32;

// Waiting for a line of results that the tile shares with its neighbour, and so fetches a second time.
constexpr double kCyclesPerSharedLine = 12;

/// For each vector of a panel that one tile after another reads. The next panel is fetched meanwhile, and
/// needs as much of the second-level cache's room and time.
double cycles_to_fetch(double panel_bytes, const Target& target) {
  if (panel_bytes <= static_cast<double>(target.l1_bytes)) return 0;
  const bool stays_in_l2 = 2 * panel_bytes <= static_cast<double>(target.l2_bytes);
  return target.vector_bytes / (stays_in_l2 ? target.costs.l2_bytes / 2 : target.costs.l3_bytes);
}

/// What one step of a tile asks of the core, in operations of which `issue_width` start in a cycle.
struct StepWork {
  double arithmetic;
  double loads;
};

StepWork work_of_step(const Product& product, const Target& target, int64_t rows, int64_t columns) {
  // A line that passes through a buffer is loaded, stored, and loaded again.
  constexpr double kLoadsOfCopiedLine = 4;
  const auto vectors = static_cast<double>(ceil_div(columns, product.lanes));
  const double column_loads = vectors * product.loads_per_vector;
  if (product.instruction == nullptr)
    return {static_cast<double>(rows) * vectors, static_cast<double>(rows) + column_loads};

  const Instruction& instruction = *product.instruction;
  const int64_t bands = ceil_div(rows, instruction.rows);
  const auto count = static_cast<double>(bands * ceil_div(columns, instruction.columns));
  const auto depth = static_cast<double>(instruction.depth);
  StepWork work{count * target.cycles_of(instruction) * target.costs.issue_width,
                static_cast<double>(bands * instruction.rows)};
  const bool is_shallow = product.terms_per_step < depth / 2;
  if (product.has_tiles() && (!product.has_even_rows || rows % instruction.rows != 0 || is_shallow))
    work.loads *= kLoadsOfCopiedLine;
  work.loads += column_loads * std::max(product.narrowness * depth, 1.0);
  return work;
}

double tile_cycles(const Product& product, const Target& target, int64_t rows, int64_t columns) {
  if (rows == 0 || columns == 0) return 0;
  const auto vectors = static_cast<double>(ceil_div(columns, product.lanes));
  const double sums = static_cast<double>(rows) * vectors;
  const auto [arithmetic, loads] = work_of_step(product, target, rows, columns);
  const double fetched = vectors * product.narrowness;
  const double panel_bytes = fetched * target.vector_bytes * static_cast<double>(product.depth);
  const double streaming =
      rows < product.rows
          ? fetched * product.terms_per_step * cycles_to_fetch(panel_bytes, target) * target.costs.issue_width
          : 0;
  // Fewer loads for the same sums also mean less traffic from the caches.
  const double each_step =
      std::max({arithmetic, kHeadroom * target.fma_in_flight, kHeadroom * loads, streaming}) + (0.05 * loads);
  const double steps = static_cast<double>(product.depth) / product.terms_per_step;
  const bool shares_lines =
      columns < product.columns && columns % (product.lanes * LW_ALIGNMENT / target.vector_bytes) != 0;
  const double sharing = shares_lines ? kCyclesPerSharedLine * static_cast<double>(rows) : 0;
  return sharing + (each_step / target.costs.issue_width * steps) + (sums * product.stores_per_vector) +
         target.costs.loop;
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

Tiling best_register_tile(const Product& product, const Target& target, const std::vector<int64_t>& widths) {
  Tiling best{.cycles = HUGE_VAL};
  const std::vector<int64_t> heights = tile_heights(product, target);
  for (const int64_t vectors : widths) {
    for (const int64_t rows : heights) {
      if (registers_for(product, rows, vectors) > target.vector_registers) break;
      const double cycles = product_cycles(product, target, rows, vectors);
      if (cycles < best.cycles) best = {.rows = rows, .vectors = vectors, .cycles = cycles};
    }
  }
  return best;
}

int64_t parts_to_fit(double bytes, double room) {
  return std::max<int64_t>(1, static_cast<int64_t>(std::ceil(bytes / room)));
}

/// More blocks, if that keeps the threads more evenly busy: twice as many, or four times if they stay long.
/// `others` multiplies the chunks.
int64_t evenly(int64_t blocks, int64_t tiles, double others, double cycles, const Target& target) {
  constexpr double kLongBlockCycles = 2e5;
  const bool are_long = cycles > kLongBlockCycles * static_cast<double>(blocks) * others;
  const auto time_for = [&](int64_t count) {
    const int64_t tiles_each = ceil_div(tiles, count);
    const double chunks = static_cast<double>(ceil_div(tiles, tiles_each)) * others;
    return std::ceil(chunks / target.threads) * static_cast<double>(tiles_each);
  };
  constexpr double kWorthMoreChunks = 0.98;
  int64_t best = blocks;
  for (int64_t count = blocks + 1; count <= std::min(tiles, (are_long ? 4 : 2) * blocks); ++count) {
    if (time_for(count) < kWorthMoreChunks * time_for(best)) best = count;
  }
  return best;
}

/// Each further block of columns would compute the rows again, so there are only as many as keep the threads
/// busy.
Tiling blocked_by_rows(Tiling tiling, const Product& product, const Target& target, int64_t chunks) {
  // Fewer rows would not repay reading the whole column operand for them.
  constexpr int64_t kMinBlockRows = 24;
  const int64_t threads = std::min<int64_t>(chunks, target.threads);
  const int64_t fitting =
      parts_to_fit(product.row_operand_bytes, 0.75 * static_cast<double>(target.l2_bytes));
  tiling.row_blocks =
      std::clamp<int64_t>(product.rows / kMinBlockRows, 1, ceil_div(fitting, threads) * threads);
  tiling.column_blocks = std::min(ceil_div(product.columns, tiling.vectors * product.lanes),
                                  ceil_div(threads, tiling.row_blocks));
  return tiling;
}

}  // namespace

std::vector<int64_t> tile_widths(const Product& product, const Target& target) {
  const int64_t all = ceil_div(product.columns, product.lanes);
  std::vector<int64_t> widths;
  for (int64_t vectors = 1; vectors <= std::min(all, product.has_tiles() ? kTilesAlongSide : kMaxTileVectors);
       ++vectors) {
    const bool must_divide = product.is_cut || (product.is_grouped && vectors < all);
    const bool straddles = must_divide && product.columns % (vectors * product.lanes) != 0;
    if (!straddles && registers_for(product, 1, vectors) <= target.vector_registers)
      widths.push_back(vectors);
  }
  return widths;
}

std::vector<int64_t> tile_heights(const Product& product, const Target& target) {
  const int64_t step = product.has_tiles() ? product.instruction->rows : 1;
  const int64_t most = product.has_tiles() ? kTilesAlongSide * step : target.vector_registers - 2;
  std::vector<int64_t> heights;
  for (int64_t rows = step; rows <= most && rows - step < product.rows; rows += step)
    heights.push_back(std::min(rows, product.rows));
  return heights;
}

Tiling choose_register_tile(const Product& product, const Target& target) {
  const std::vector<int64_t> widths = tile_widths(product, target);
  const bool is_settled = std::ranges::count(widths, product.packed_vectors) > 0;
  return best_register_tile(product, target, is_settled ? std::vector{product.packed_vectors} : widths);
}

Tiling choose_tiling(const Product& product, const Target& target) {
  Tiling tiling = choose_register_tile(product, target);
  const int64_t row_tiles = ceil_div(product.rows, tiling.rows);
  const int64_t column_tiles = ceil_div(product.columns, tiling.vectors * product.lanes);
  // A single row uses each element once, and so waits for memory.
  const double waiting =
      product.rows == 1 ? cycles_to_stream(product.batch * product.column_operand_bytes, target) : 0;
  const int64_t all_chunks = chunks_for(target, std::max(tiling.cycles, waiting));
  tiling.is_parallel = all_chunks > 1;
  const int64_t chunks = parts_to_fit(static_cast<double>(all_chunks), product.batch);
  // What is reused keeps to half of the cache, and leaves the rest to what streams through.
  const double room = static_cast<double>(target.l2_bytes) / 2;

  // Streaming the rows pays only if there are many, since the first ones wait for the whole column operand.
  // Rows that are computed on the way stay with one thread in either order, so there must be even more of
  // them.
  const int64_t enough_tiles = (product.computes_rows ? 8 : 2) * chunks;
  if (product.batch * product.column_operand_bytes <= room && row_tiles >= enough_tiles) {
    // The column operand stays in the cache whole, and the rows stream past it once.
    // Each thread then keeps to its rows from one kernel to the next, and finds them in its own cache.
    tiling.row_blocks =
        evenly(row_tiles < 4 * chunks ? 2 * chunks : chunks, row_tiles, product.batch, tiling.cycles, target);
    return tiling;
  }
  // A block of rows stays in the cache, and the column operand's panels stream past it.
  tiling.column_tiles_outer = true;
  if (product.computes_rows) return blocked_by_rows(tiling, product, target, chunks);
  tiling.row_blocks =
      std::min(ceil_div(row_tiles, kMaxTilesToStream), parts_to_fit(product.row_operand_bytes, room));
  tiling.column_blocks = std::min(column_tiles, ceil_div(chunks, tiling.row_blocks));
  tiling.column_blocks_outer = product.column_operand_bytes > product.row_operand_bytes;
  tiling.row_blocks =
      std::min(row_tiles, std::max(tiling.row_blocks, ceil_div(chunks, tiling.column_blocks)));
  if (chunks == 1) return tiling;
  // The outer blocks are what the threads divide between them.
  if (tiling.column_blocks_outer) {
    tiling.column_blocks = evenly(tiling.column_blocks, column_tiles, product.batch, tiling.cycles, target);
  } else {
    tiling.row_blocks = evenly(tiling.row_blocks, row_tiles, product.batch, tiling.cycles, target);
  }
  return tiling;
}

}  // namespace lw::cycles
