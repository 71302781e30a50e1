#include "frontend/onnx/matching_sizes.h"
#include <algorithm>
#include "compiler/ir/traverse.h"
#include "frontend/ops/rearrange.h"

namespace lw::importer {
namespace {

/// The value with another size in one dimension, which is equal to its own.
graph::ValueId with_size(NodeReader& node, graph::ValueId value, size_t dimension, const Expr& size) {
  const Shape room = node.shape(value);
  node.decide(equal(node.sizes(value)[dimension], size));
  if (room[dimension] < room_for(size)) {
    return node.compute(ops::copy_with_size(node.type(value), dimension, size), {value},
                        graph::Preference::RowMajor);
  }
  if (room[dimension] > room_for(size)) return node.slice(value, dimension, 0, size);
  return node.view(ops::View::reshape(room, room), value, ops::replaced(node.sizes(value), dimension, size));
}

}  // namespace

void agree(NodeReader& node, const std::vector<DimensionOf>& dimensions, Broadcasting broadcasting) {
  const auto size_at = [&](const DimensionOf& each) { return node.type(*each.value).size(each.dimension); };
  Sizes sizes;
  for (const DimensionOf& each : dimensions) {
    if (broadcasting == Broadcasting::No || size_at(each) != 1) sizes.push_back(size_at(each));
  }
  if (!is_open(sizes) || std::ranges::count(sizes, sizes.front()) == std::ssize(sizes)) return;

  // Of those that are not broadcast: a constant, or else the one with the least room, or else the simplest.
  const Expr common = std::ranges::min(sizes, {}, [&](const Expr& size) {
    return std::tuple(node.in_example(size) == 1, is_open(size), room_for(size), size.tree_size());
  });
  for (const DimensionOf& each : dimensions) {
    const Expr size = size_at(each);
    if (size == common || !is_open(size)) continue;
    if (node.in_example(size) == node.in_example(common)) {
      *each.value = with_size(node, *each.value, each.dimension, common);
    } else {
      *each.value = with_size(node, *each.value, each.dimension, node.in_example(size));
    }
  }
}

void agree_with(NodeReader& node, const DimensionOf& dimension, const Expr& size) {
  const Expr own = node.sizes(*dimension.value)[dimension.dimension];
  if (own == size || !is_open(own) || node.in_example(own) != node.in_example(size)) return;
  *dimension.value = with_size(node, *dimension.value, dimension.dimension, size);
}

void agree_for_broadcast(NodeReader& node, std::vector<graph::ValueId>& values) {
  if (std::ranges::none_of(values, [&](graph::ValueId value) { return node.is_open(value); })) return;
  for (size_t back = 1; back <= graph::kMaxDimensions; ++back) {
    std::vector<DimensionOf> dimensions;
    for (graph::ValueId& value : values) {
      if (back <= node.rank(value)) dimensions.push_back({&value, node.rank(value) - back});
    }
    if (dimensions.size() < 2) return;
    agree(node, dimensions, Broadcasting::Yes);
  }
}

void agree_except_along(NodeReader& node, std::vector<graph::ValueId>& values, size_t dimension) {
  for (size_t d = 0; d < node.rank(values.front()); ++d) {
    std::vector<DimensionOf> dimensions;
    for (graph::ValueId& value : values) {
      if (d != dimension && d < node.rank(value)) dimensions.push_back({&value, d});
    }
    agree(node, dimensions);
  }
}

graph::ValueId with_fixed_size(NodeReader& node, graph::ValueId value, const Expr& size) {
  for (size_t d = 0; d < node.rank(value); ++d) {
    if (node.type(value).size(d) == size) value = with_size(node, value, d, node.in_example(size));
  }
  return value;
}

graph::ValueId with_fixed_elements(NodeReader& node, graph::ValueId value, std::vector<Expr> formulas) {
  if (formulas.empty()) return value;
  for (Expr& formula : formulas) {
    const Expr fixed = node.formula_in_example(formula);
    node.decide(equal(std::exchange(formula, fixed), fixed));
  }
  return node.formulas(node.shape(value), std::move(formulas));
}

}  // namespace lw::importer
