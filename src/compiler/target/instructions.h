#pragma once

#include <span>
#include <string_view>

#include "support/base/array.h"

namespace lw::inline target {

/// An instruction that adds a small matrix product to its sums. Its plain meaning, in the type of the sums,
/// is
///
///   for k < depth, i < rows, j < columns: sums[i, j] += a[i, k] * b[k, j]
///
/// Entries with one name differ only in their columns, and in what has them.
struct Instruction {
  /// Where the operands and the sums live.
  enum class Registers : std::uint8_t {
    /// A vector each. That of `a` repeats its elements until it is full.
    Vectors,
    /// Eight tiles of 16 lines, with 64 bytes in each line.
    Tiles,
  };

  std::string_view name;
  /// The instruction set whose vectors it works on; empty for one that has registers of its own.
  std::string_view isa;
  /// The extension that it needs besides; may be empty.
  std::string_view feature;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  DType row_type;
  DType column_type;
  DType sum_type;
  /// LLVM's name for it. One that takes no sums is followed by an addition.
  std::string_view intrinsic;
  /// From one start to the next, on a typical processor.
  double cycles;
  /// The vectors that it needs for intermediate values.
  int64_t spare_registers = 0;
  /// Whether it adds each two neighbouring products in 16 bits, and so suits only operands that cannot
  /// overflow those.
  bool saturates_pairs = false;
  Registers registers = Registers::Vectors;

  [[nodiscard]] bool has_tiles() const { return registers == Registers::Tiles; }
  /// Whether the intrinsic takes the columns first. Those that mix signs all want the unsigned operand first.
  [[nodiscard]] bool is_transposed() const { return row_type == DType::I8 && column_type == DType::U8; }
  /// How many consecutive values of `k` lie side by side in `b`, before those of the next column.
  [[nodiscard]] int64_t interleave() const { return has_tiles() ? 4 / size_of(column_type) : depth; }
};

/// A tile of sums may be this many instructions high, and as many wide, if they work on tiles.
inline constexpr int64_t kTilesAlongSide = 2;

std::span<const Instruction> instruction_table();

/// The first entry of this name. Throws Error if there is none.
const Instruction& instruction_named(std::string_view name);

}  // namespace lw::inline target
