#pragma once

#include "frontend/onnx/node_reader.h"

namespace lw::importer {

// Where an open size meets another size, the two are taken to be equal if they are in the graph's example.
// The values are then given one and the same size. Sizes that differ are left for the operator to refuse.

/// One dimension of a value that may be replaced.
struct DimensionOf {
  graph::ValueId* value;
  size_t dimension;
};

/// Whether a size of 1 goes with any other.
enum class Broadcasting : std::uint8_t { No, Yes };

void agree(NodeReader& node, const std::vector<DimensionOf>& dimensions,
           Broadcasting broadcasting = Broadcasting::No);
/// With a size that stays as it is.
void agree_with(NodeReader& node, const DimensionOf& dimension, const Expr& size);
void agree_for_broadcast(NodeReader& node, std::vector<graph::ValueId>& values);
/// In every other dimension. One past the last excepts none.
void agree_except_along(NodeReader& node, std::vector<graph::ValueId>& values, size_t dimension);

/// The value with the constant that an open size is in the example, in each dimension of that size.
graph::ValueId with_fixed_size(NodeReader& node, graph::ValueId value, const Expr& size);
/// The constant that a value is in the example, if it has any `formulas`.
graph::ValueId with_fixed_elements(NodeReader& node, graph::ValueId value, std::vector<Expr> formulas);

}  // namespace lw::importer
