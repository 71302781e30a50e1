#pragma once

#include <vector>

#include "compiler/target/target.h"

namespace lw::cycles {

/// A reduction seen as a batch of matrix products: vectors run along the columns, and each row reuses them.
struct Product {
  double batch = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t depth = 1;
  /// Whether the columns are one group of a longer axis, whose panels may not straddle two groups.
  bool is_grouped = false;
  /// Whether the columns are a piece of an axis that is packed as a whole, so that tiles must divide them.
  bool is_cut = false;
  /// Whether each chunk computes the rows that it reads, so that blocks of columns would repeat that work.
  bool computes_rows = false;
  std::int64_t registers_per_sum = 1;
  /// For intermediate values, if a step is more than one multiply-add.
  std::int64_t spare_registers = 0;
  std::int64_t lanes = 1;
  /// The vectors in a panel of weights that other shapes share; 0 if the width is free.
  std::int64_t packed_vectors = 0;
  /// For one member of the batch: the bytes of the operands that do not, and that do, vary along the columns.
  double row_operand_bytes = 0;
  double column_operand_bytes = 0;
  /// The load instructions for each vector of the column operands, and the stores for each vector of results.
  double loads_per_vector = 1;
  double stores_per_vector = 1;
  /// The bytes of an element of the column operand, over those of a lane.
  double narrowness = 1;

  /// Null for a multiplication and an addition in each lane.
  const Instruction* instruction = nullptr;
  /// The terms that one step of a tile adds to each sum, on average.
  double terms_per_step = 1;
  /// Whether a tile's rows lie equally far apart, as an instruction that loads them all at once needs.
  bool has_even_rows = true;

  [[nodiscard]] bool has_tiles() const { return instruction != nullptr && instruction->has_tiles(); }
};

struct Tiling {
  /// The register tile.
  std::int64_t rows = 1;
  std::int64_t vectors = 1;
  /// Into how many parts each dimension is cut. The blocks are the threads' chunks.
  std::int64_t row_blocks = 1;
  std::int64_t column_blocks = 1;

  bool is_parallel = false;

  /// Whether columns are the outer loop: among the blocks, and among the tiles of one block.
  bool column_blocks_outer = false;
  bool column_tiles_outer = false;
  double cycles = 0;
};

/// The widths, in vectors, that a tile may have. There may be none.
std::vector<std::int64_t> tile_widths(const Product& product, const Target& target);

/// The heights that a tile may have, if it is narrow enough.
std::vector<std::int64_t> tile_heights(const Product& product, const Target& target);

/// The vector registers that a tile needs: its sums, a vector of the column operand each, and one broadcast.
constexpr auto registers_for(const Product& product, const auto& rows, const auto& vectors) {
  const std::int64_t for_each_sum = product.has_tiles() ? 0 : product.registers_per_sum;
  return (rows * vectors * for_each_sum) + vectors + 1 + product.spare_registers;
}

/// The rows, the vectors and the cycles alone. The cycles are infinite if no tile fits.
Tiling choose_register_tile(const Product& product, const Target& target);

/// The analytic choice, from the target's registers, caches and threads.
Tiling choose_tiling(const Product& product, const Target& target);

}  // namespace lw::cycles
