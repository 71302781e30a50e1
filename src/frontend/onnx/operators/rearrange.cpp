#include "frontend/ops/rearrange.h"

#include <algorithm>

#include "compiler/ir/simplify.h"
#include "frontend/onnx/node_reader.h"

namespace lw::importer {
namespace {

graph::ValueId import_concat(NodeReader& node) {
  const std::vector<graph::ValueId> parts = node.all_inputs();
  const size_t dimension = dimension_of(node.required<int64_t>("axis"), node.rank(parts.front()));
  return node.concatenate(parts, dimension);
}

graph::ValueId padding_value(NodeReader& node, DType type) {
  if (node.opset() < 11) return node.constant(Scalar::from_real(type, node.real("value", 0)));
  const std::optional<graph::ValueId> given = node.optional_input(2);
  return given ? *given : node.constant(Scalar::from_integer(type, 0));
}

/// Cells at the two ends of each dimension.
struct Margins {
  Sizes before;
  Sizes after;
};

/// The pads that have the sign of `sign`, as magnitudes. A negative pad crops.
Margins margins_of(NodeReader& node, const Sizes& pads, const std::vector<size_t>& axes, size_t rank,
                   int64_t sign) {
  const auto magnitude = [&](const Expr& pad) {
    if (!node.decide(pad >= -kMaxElements && pad <= kMaxElements))
      fail("a pad of {} is too large", node.in_example(pad));
    return node.decide(pad >= 0) == (sign > 0) ? simplify(pad * sign) : 0;
  };
  Margins margins{Sizes(rank, 0), Sizes(rank, 0)};
  for (size_t i = 0; i < axes.size(); ++i) {
    margins.before[axes[i]] = magnitude(pads[i]);
    margins.after[axes[i]] = magnitude(pads[axes.size() + i]);
  }
  return margins;
}

graph::ValueId crop(NodeReader& node, graph::ValueId x, const Margins& margins) {
  for (size_t d = 0; d < node.rank(x); ++d) {
    const Expr left = node.type(x).size(d) - margins.before[d] - margins.after[d];
    if (node.decide(left < 0)) fail("the pads remove more than all of dimension {}", d);
    x = node.slice(x, d, margins.before[d], left);
  }
  return x;
}

graph::ValueId import_pad(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const size_t rank = node.rank(x);
  const bool some_axes = node.opset() >= 18 && node.optional_input(3);
  const std::vector<size_t> axes =
      some_axes ? dimensions_of(node.integers_input(3), rank) : ops::dimensions(0, rank);
  const Sizes pads = node.opset() >= 11 ? node.sizes_input(1) : sizes_of(node.required<Shape>("pads"));
  if (pads.size() != 2 * axes.size())
    fail("{} axes need {} pads, not {}", axes.size(), 2 * axes.size(), pads.size());
  const auto [before, after] = margins_of(node, pads, axes, rank, 1);
  const Margins removed = margins_of(node, pads, axes, rank, -1);
  const graph::ValueId fill = padding_value(node, node.type(x).type);
  const std::string_view mode = node.choice("mode", {"constant", "edge", "reflect", "wrap"});

  if (before == Sizes(rank, 0) && after == before) return crop(node, x, removed);
  if (mode == "constant") {
    // Cropping comes last, since it may reach into the padding at the other end.
    return crop(node, node.compute(ops::pad(node.type(x), node.type(fill), before, after), {x, fill}),
                removed);
  }
  ops::Border border = ops::Border::Edge;
  if (mode == "reflect") border = ops::Border::Reflect;
  if (mode == "wrap") border = ops::Border::Wrap;
  const graph::ValueId kept = crop(node, x, removed);
  for (size_t d = 0; d < rank; ++d) {
    const Expr size = node.type(kept).size(d);
    const Expr widest =
        border == ops::Border::Edge ? minimum(before[d] + after[d], 1) - 1 : maximum(before[d], after[d]);
    const bool is_padded = before[d] != 0 || after[d] != 0;
    if (is_open(size) && is_padded && !node.decide(widest < size))
      fail("a pad is as long as an open dimension");
  }
  return node.compute(ops::extend(node.type(kept), border, before, after), {kept});
}

graph::ValueId import_tile(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  return node.compute(ops::tile(node.type(x), node.sizes_input(1)), {x});
}

graph::ValueId import_trilu(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const std::optional<graph::ValueId> given = node.optional_input(1);
  const graph::ValueId diagonal = given ? *given : node.constant(Scalar::from_integer(DType::I64, 0));
  return node.compute(ops::triangle(node.type(x), node.type(diagonal), node.flag("upper", true)),
                      {x, diagonal});
}

}  // namespace

std::vector<Operator> rearranging_operators() {
  return {
      {"Concat", 1, import_concat},
      {"Pad", 1, import_pad, {1, 3}},
      {"Tile", 1, import_tile, {1}},
      {"Trilu", 14, import_trilu},
  };
}

}  // namespace lw::importer
