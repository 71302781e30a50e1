// Fuses a small product with the normalisation of its rows. Brackets mark a fused node.
//
//   [MatMul, Add] -> LayerNormalization  =>  [MatMul, Add, LayerNormalization]

#include "frontend/graph/passes/fuse_product_normalization.h"

#include <algorithm>
#include <array>
#include <set>

#include "frontend/graph/merge_nodes.h"
#include "frontend/graph/readers.h"
#include "frontend/graph/structure.h"

namespace lw::graph {
namespace {

/// Half of a small second-level cache.
constexpr int64_t kLargestWeightBytes = 256 << 10;
constexpr int64_t kFewestRows = 96;

bool has_small_weights_and_many_rows(const Node& node, const Shape& result) {
  if (node.computation() == nullptr || node.preference != Preference::RowMajor) return false;
  const Computation& computation = *node.computation();
  const Stage& first = computation.stages.front();
  if (!ops::is_contraction(first) || result.size() < 2 || extents_of(first.axes) != result) return false;
  const Tensor& weights = computation.tensor(first.values.front().arg(1).name());
  return weights.role == Role::Constant && weights.shape.size() == 2 &&
         element_count(weights.shape) * size_of(weights.type) <= kLargestWeightBytes &&
         element_count(result) >= kFewestRows * result.back();
}

}  // namespace

std::vector<Node> fuse_product_normalization(const Graph& graph, std::vector<Node> nodes) {
  const Readers readers(graph, nodes);
  std::set<ValueId> absorbed;
  for (const Node& product : nodes) {
    const Shape& shape = graph.value(product.output).shape;
    if (readers.of(product.output).size() != 1 || readers.is_output(product.output) ||
        !has_small_weights_and_many_rows(product, shape)) {
      continue;
    }
    Node& reader = nodes[readers.of(product.output).front() - nodes.data()];
    if (graph.value(reader.output).shape != shape || reader.computation() == nullptr ||
        structure_of(*reader.computation()) != Structure::Rows || !keeps_rows(*reader.computation(), shape)) {
      continue;
    }
    reader = merge_nodes(std::array<const Node*, 2>{&product, &reader});
    absorbed.insert(product.output);
  }
  std::erase_if(nodes, [&](const Node& node) { return absorbed.contains(node.output); });
  return nodes;
}

}  // namespace lw::graph
