#pragma once

#include <optional>
#include <vector>

#include "compiler/rules/draft.h"

namespace lw::rules {

/// Each batch reads all the weights, which fewer rows would not repay.
inline constexpr int64_t kFewestBatchRows = 16;

/// Loading, transforming and storing one vector.
inline constexpr double kCyclesPerVector = 2.5;

/// A product between unrolled transforms, each of which keeps to one of the product's rows. All the stages
/// can then take a batch of rows at a time. Winograd's algorithm has this form, with a row for each tile.
struct TransformChain {
  /// Both lists go from reader to producer: from the end to the product, and from there to the start.
  std::vector<Stage> after;
  Stage product;
  std::vector<Stage> before;
  /// The indices at which the chain's reader reads `after.front()`, which has the product's last dimensions.
  std::vector<Expr> indices;

  [[nodiscard]] const Axis& rows() const { return product.axes[product.axes.size() - 2]; }
  [[nodiscard]] const Axis& columns() const { return product.axes.back(); }
  [[nodiscard]] bool has_batch_for_each(int threads) const {
    return rows().extent >= kFewestBatchRows * threads;
  }
  [[nodiscard]] const Expr& row() const { return indices[indices.size() - 2]; }
};

/// The chain that ends in a map, if there is one and no other stage reads it.
std::optional<TransformChain> chain_ending_in(const Draft& draft, const Stage& reader);

}  // namespace lw::rules
