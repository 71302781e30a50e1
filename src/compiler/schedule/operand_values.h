#pragma once

#include "compiler/schedule/loop_tree.h"
#include "compiler/target/instructions.h"

// What the text of a computation shows of its values. A load of a temporary has the values of its stage.

namespace lw::inline schedule {

/// Whether a cast to `type` leaves every value of an expression as it is.
bool holds_values(DType type, const Expr& value, const LoopTree& tree);

/// The two sides of each term, in a sum of products.
struct Factors {
  /// The same for all columns.
  Expr row;
  Expr column;
  /// Whether the stage sums floats, which cannot overflow as the sums of an instruction can.
  bool is_scaled = false;
};

/// Nothing unless the stage sums a product, of which just one factor changes with `column`. `term` is its
/// value, over its axes or over its loops. Of a ScaledProduct, they are the integers.
std::optional<Factors> factors_of(const Stage& stage, const Expr& term, Symbol column);

/// Whether an instruction gives the exact products of these factors, and sums of their type.
bool can_multiply(const Instruction& instruction, const Factors& factors, const LoopTree& tree);

}  // namespace lw::inline schedule
