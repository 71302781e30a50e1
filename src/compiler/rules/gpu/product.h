#pragma once

#include <optional>
#include <vector>

#include "compiler/rules/draft.h"
#include "compiler/rules/gpu/block_tile.h"

namespace lw::rules {

/// A reduction of two operands, seen as matrix products. Each list of axes becomes one loop.
struct BlockProduct {
  struct Side {
    /// Only this operand moves along them.
    std::vector<Axis> axes;
    Symbol tensor;
  };

  std::vector<Axis> batch;
  Side rows;
  /// Its results lie closer together than the rows'.
  Side columns;
  std::vector<Axis> depth;
  ProductSize size;
};

std::optional<BlockProduct> as_product(const Draft& draft, const Stage& stage);

}  // namespace lw::rules
