#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/ir/simplify.h"
#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/open_views.h"
#include "frontend/ops/rearrange.h"
#include "support/base/arithmetic.h"

namespace lw::importer {
namespace {

graph::ValueId import_identity(NodeReader& node) { return node.input(0); }

graph::ValueId import_dropout(NodeReader& node) {
  // Nothing is dropped in inference.
  node.has_no_effect("ratio");
  node.has_no_effect("seed");
  node.optional_input(1);
  if (node.optional_input(2) && node.scalar_input(2).integer() != 0) fail("training mode is not supported");
  const graph::ValueId x = node.input(0);
  if (node.wants_output(1)) {
    const DType type = node.opset() >= 10 ? DType::Bool : node.type(x).type;
    node.set_output(1, node.filled(ops::TensorType::of(type, node.type(x).sizes()), 1));
  }
  return x;
}

graph::ValueId import_open_reshape(NodeReader& node) {
  const Sizes from = node.type(node.input(0)).sizes();
  Sizes wanted = node.sizes_input(1);
  const bool zero_copies = !node.flag("allowzero");
  for (size_t d = 0; d < std::min(from.size(), wanted.size()); ++d) {
    if (zero_copies && wanted[d] != from[d] && node.decide(equal(wanted[d], 0))) wanted[d] = from[d];
  }
  for (Expr& size : wanted) {
    if (node.decide(size < 0) && !node.decide(equal(std::exchange(size, -1), -1))) fail("a size is negative");
  }
  return reshape_open(node, node.input(0), std::move(wanted));
}

graph::ValueId import_reshape(NodeReader& node) {
  if (!node.type(node.input(0)).open.empty() || node.is_open(node.input(1))) return import_open_reshape(node);
  const Shape from = node.shape(node.input(0));
  const Shape wanted = node.integers_input(1);
  Shape to = wanted;
  if (!node.flag("allowzero")) {
    for (size_t d = 0; d < to.size(); ++d) {
      if (to[d] == 0 && d >= from.size())
        fail("cannot reshape {} to {}", shape_text(from), shape_text(wanted));
      if (to[d] == 0) to[d] = from[d];
    }
  }
  if (const auto open = std::ranges::find(to, -1); open != to.end()) {
    *open = 1;
    const int64_t rest = std::ranges::min(to) < 0 ? 0 : element_count(to);
    if (rest == 0 || element_count(from) % rest != 0) {
      fail("cannot reshape {} to {}", shape_text(from), shape_text(wanted));
    }
    *open = element_count(from) / rest;
  }
  return node.reshape(node.input(0), std::move(to));
}

graph::ValueId import_flatten(NodeReader& node) {
  const Shape from = node.shape(node.input(0));
  const int64_t axis = node.integer("axis", 1);
  const size_t cut = axis == std::ssize(from) ? from.size() : dimension_of(axis, from.size());
  const ops::TensorType type = node.type(node.input(0));
  if (!type.open.empty())
    return reshape_open(node, node.input(0),
                        {ops::count_over(type, ops::dimensions(0, cut)),
                         ops::count_over(type, ops::dimensions(cut, from.size()))});
  return node.reshape(node.input(0), {element_count(ops::part(from, 0, cut)),
                                      element_count(ops::part(from, cut, from.size()))});
}

graph::ValueId import_squeeze(NodeReader& node) {
  graph::ValueId x = node.input(0);
  const Shape from = node.shape(x);
  // As in ONNX Runtime, an empty list is the same as none.
  const ops::Dimensions named =
      sorted_dimensions_of(node.moved_integers("axes", 13, 1).value_or(Shape()), from.size());
  Shape to;
  for (size_t d = 0; d < from.size(); ++d) {
    const bool is_named = std::ranges::binary_search(named, d);
    if ((is_named || named.empty()) && node.decide(equal(node.type(x).size(d), 1))) {
      x = node.slice(x, d, 0, 1);
      continue;
    }
    if (is_named) fail("dimension {} of {} is not 1", d, shape_text(from));
    to.push_back(from[d]);
  }
  return node.reshape(x, std::move(to));
}

graph::ValueId import_unsqueeze(NodeReader& node) {
  Shape shape = node.shape(node.input(0));
  const std::optional<Shape> axes = node.moved_integers("axes", 13, 1);
  if (!axes) fail("the axes are missing");
  for (const size_t d : sorted_dimensions_of(*axes, shape.size() + axes->size())) {
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(d), 1);
  }
  return node.reshape(node.input(0), std::move(shape));
}

graph::ValueId import_transpose(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  std::vector<size_t> order = ops::dimensions(0, node.rank(x));
  std::ranges::reverse(order);
  if (const std::optional<Shape> given = node.attribute<Shape>("perm"))
    order = dimensions_of(*given, node.rank(x));
  return node.transpose(x, order);
}

graph::ValueId import_expand(NodeReader& node) {
  const Sizes wanted = node.sizes_input(1);
  std::vector<graph::ValueId> sides{node.input(0), node.filled(ops::TensorType::of(DType::Bool, wanted), 0)};
  agree_for_broadcast(node, sides);
  Sizes sizes = sizes_of(ops::broadcast_shape(node.shape(sides[0]), node.shape(sides[1])));
  for (const graph::ValueId side : sides) {
    for (size_t d = sizes.size() - node.rank(side); const Expr& size : node.sizes(side)) {
      if (size != 1) sizes[d] = size;
      ++d;
    }
  }
  return node.broadcast(sides[0], sizes);
}

/// The positions that a slice takes along one dimension, in ascending order.
struct Positions {
  int64_t first;
  int64_t count;
  int64_t step;
};

Positions slice_positions(int64_t extent, int64_t start, int64_t end, int64_t step) {
  if (step == 0) fail("a step is 0");
  if (extent == 0) return {0, 0, 1};
  if (start < 0) start += extent;
  if (end < 0) end += extent;
  // A longer step takes the same single element, and could overflow.
  step = std::clamp(step, -extent, extent);
  start = std::clamp<int64_t>(start, 0, step > 0 ? extent : extent - 1);
  end = step > 0 ? std::clamp<int64_t>(end, 0, extent) : std::clamp<int64_t>(end, -1, extent - 1);
  const int64_t count = std::max<int64_t>(ceil_div(end - start, step), 0);
  return {step > 0 ? start : start + ((count - 1) * step), count, std::abs(step)};
}

Sizes slice_limits(NodeReader& node, std::string_view name, size_t position) {
  return node.opset() >= 10 ? node.sizes_input(position) : sizes_of(node.required<Shape>(name));
}

graph::ValueId import_slice(NodeReader& node) {
  graph::ValueId x = node.input(0);
  const Sizes starts = slice_limits(node, "starts", 1);
  const Sizes ends = slice_limits(node, "ends", 2);
  Shape leading(starts.size());
  std::iota(leading.begin(), leading.end(), 0);
  const std::vector<size_t> axes =
      dimensions_of(node.moved_integers("axes", 10, 3).value_or(leading), node.rank(x));
  const Shape steps =
      node.opset() >= 10 && node.optional_input(4) ? node.integers_input(4) : Shape(axes.size(), 1);
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size()) {
    fail("the starts, ends, axes and steps must be equally long");
  }

  ops::Dimensions backwards;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (is_open(Sizes{node.type(x).size(axes[i]), starts[i], ends[i]})) {
      x = slice_open(node, x, axes[i], starts[i], ends[i], steps[i]);
      continue;
    }
    const auto [first, count, step] = slice_positions(node.shape(x)[axes[i]], starts[i].value().integer(),
                                                      ends[i].value().integer(), steps[i]);
    x = node.slice(x, axes[i], first, count, step);
    if (steps[i] < 0 && count > 1) backwards.push_back(axes[i]);
  }
  std::ranges::sort(backwards);
  return backwards.empty() ? x : node.compute(ops::reverse(node.type(x), backwards), {x});
}

/// Parts of one size. Where the opset allows it, the last may be smaller.
Sizes even_parts(NodeReader& node, const Expr& size) {
  const auto count = static_cast<int64_t>(node.output_count());
  if (node.integer("num_outputs", count) != count)
    fail("num_outputs is not the number of outputs, {}", count);
  const bool may_differ = node.opset() >= 18 && simplify(size % count).as_integer() != 0;
  if (!may_differ && node.decide(equal(size % count, 0)))
    return Sizes(node.output_count(), simplify(size / count));
  if (node.opset() < 18) fail("cannot split {} into {} equal parts", node.in_example(size), count);
  Sizes parts(node.output_count(), ops::parts_of(size, count));
  parts.back() = simplify(size - parts.front() * (count - 1));
  return parts;
}

Sizes split_sizes(NodeReader& node, const Expr& size) {
  if (node.opset() >= 13) return node.optional_input(1) ? node.sizes_input(1) : even_parts(node, size);
  const std::optional<Shape> given = node.attribute<Shape>("split");
  return given ? sizes_of(*given) : even_parts(node, size);
}

graph::ValueId import_split(NodeReader& node) {
  const graph::ValueId x = node.input(0);
  const size_t dimension = dimension_of(node.integer("axis", 0), node.rank(x));
  const Expr size = node.type(x).size(dimension);
  const Sizes parts = split_sizes(node, size);
  const auto fits = [&](const Expr& part) { return node.decide(part >= 0 && part <= size); };
  if (parts.size() != node.output_count() || !std::ranges::all_of(parts, fits) ||
      !node.decide(equal(std::accumulate(parts.begin(), parts.end(), Expr(0)), size))) {
    fail("cannot split {} into {} outputs of sizes {}", node.in_example(size), node.output_count(),
         shape_text(room_for(parts)));
  }
  Expr start = parts.front();
  for (size_t i = 1; i < parts.size(); ++i) {
    node.set_output(i, node.slice(x, dimension, start, parts[i]));
    start = simplify(start + parts[i]);
  }
  return node.slice(x, dimension, 0, parts.front());
}

}  // namespace

std::vector<Operator> view_operators() {
  return {
      {"Dropout", 1, import_dropout, {2}}, {"Expand", 8, import_expand, {1}},
      {"Flatten", 1, import_flatten},      {"Identity", 1, import_identity},

      {"Reshape", 1, import_reshape, {1}}, {"Slice", 1, import_slice, {1, 2, 3, 4}},
      {"Split", 1, import_split, {1}},     {"Squeeze", 1, import_squeeze, {1}},
      {"Transpose", 1, import_transpose},  {"Unsqueeze", 1, import_unsqueeze, {1}},
  };
}

}  // namespace lw::importer
