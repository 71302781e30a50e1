#pragma once

#include "compiler/rules/transform_chain.h"

namespace lw::rules {

/// The loops of a chain's reader, outermost first.
struct ReaderLoops {
  std::vector<Symbol> outer;
  /// Together these count the product's rows.
  std::vector<Symbol> rows;
  /// Over the results of one row.
  std::vector<Symbol> inner;
  Symbol columns;
};

/// Splits the axes of a chain's reader where its indices divide them, and puts the parts in order.
/// After nothing, the draft must be dropped.
std::optional<ReaderLoops> loop_over_rows(Draft& draft, const Stage& reader, const TransformChain& chain);

}  // namespace lw::rules
