#pragma once

#include "search/rules/transform_chain.h"

namespace lw {

/// The reader's loops, once one of them counts the product's rows.
struct ReaderLoops {
  std::vector<Symbol> outer;
  Symbol rows;
  /// Over the results of one row.
  std::vector<Symbol> inner;
  Symbol columns;
};

/// Splits the axes of a chain's reader where its indices divide them, and fuses the parts that pick a row.
/// After nothing, the draft must be dropped.
std::optional<ReaderLoops> loop_over_rows(Draft& draft, const Stage& reader, const TransformChain& chain);

}  // namespace lw
