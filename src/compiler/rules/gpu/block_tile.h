#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/rules/gpu/gpu_loops.h"
#include "support/base/arithmetic.h"

namespace lw::rules {

/// A product as so many matrix products, of rows by depth and depth by columns.
struct ProductSize {
  /// Of its rows or its columns, and the operand that moves along them.
  struct Side {
    int64_t extent = 1;
    /// The elements that a thread fetches at once.
    int64_t width = 1;
    /// Whether they lie along the depth.
    bool is_fetched_by_depth = false;
  };

  int64_t batch = 1;
  Side rows;
  Side columns;
  int64_t depth = 1;
  int64_t element_bytes = 4;
};

/// One side of a block's tile: each of the threads has `copies` runs of `run` results, as virtual threads.
template <typename Number>
struct TileSide {
  Number copies = 1;
  Number threads = 1;
  Number run = 1;

  [[nodiscard]] Number in_thread() const { return copies * run; }
  [[nodiscard]] Number in_block() const { return copies * run * threads; }
};

/// A row that is longer by one vector starts in other banks than the one before.
inline constexpr int64_t kRowGap = kVectorElements;

/// What a block does of a product, in numbers or in holes.
template <typename Number>
struct BlockTile {
  TileSide<Number> rows;
  TileSide<Number> columns;
  /// Each of so many threads takes so many steps between two fills of the shared memory.
  Number partners = 1;
  Number steps = 1;
  /// Of the reduction, each in blocks of its own.
  Number parts = 1;

  [[nodiscard]] Number depth() const { return partners * steps; }
  [[nodiscard]] Number threads() const { return rows.threads * columns.threads * partners; }
  [[nodiscard]] Number sums() const { return rows.in_thread() * columns.in_thread(); }
  [[nodiscard]] Number fetched() const { return (rows.in_block() + columns.in_block()) * depth(); }
  [[nodiscard]] Number registers(const ProductSize& size) const;
  [[nodiscard]] Number shared_bytes(const ProductSize& size) const;

  /// The device's limits, and what rules out tiles that cannot be good.
  [[nodiscard]] auto conditions(const ProductSize& size, const Gpu& gpu) const
      -> std::array<decltype(Number(0) < Number(1)), 11>;
};

/// The values that the numbers of a tile may take.
struct TileChoices {
  using Values = std::vector<int64_t>;
  struct Side {
    Values copies;
    Values threads;
    Values run;
  };

  Side rows{{1, 2, 4, 7, 8}, {1, 2, 4, 8, 16, 32}, {1, 4}};
  Side columns{{1, 2, 4}, {2, 4, 8, 16, 32}, {2, 4}};
  Values partners{1, 2, 4, 8, 16};
  Values steps{4, 8, 16, 32};
  Values parts{1};
};

struct RatedTile {
  BlockTile<int64_t> tile;
  double cycles;
};

/// Nothing if no tile meets the conditions. The cycles leave out the launch that adds up the parts.
std::optional<RatedTile> best_tile(const ProductSize& size, const Gpu& gpu, const TileChoices& choices);

}  // namespace lw::rules
