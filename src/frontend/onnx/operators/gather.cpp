#include "frontend/ops/gather.h"

#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/node_reader.h"

namespace lw::importer {
namespace {

/// One known index picks a slice, which needs no copy.
graph::ValueId pick(NodeReader& node, graph::ValueId data, size_t dimension, int64_t index,
                    const Shape& index_shape) {
  Shape shape = node.shape(data);
  const Expr size = node.type(data).size(dimension);
  if (!node.decide(index >= -size && index < size))
    fail("the index {} is out of range for an extent of {}", index, node.in_example(size));
  const auto after = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(dimension));
  shape.insert(after, index_shape.begin(), index_shape.end());
  return node.reshape(node.slice(data, dimension, index < 0 ? index + size : index, 1), std::move(shape));
}

graph::ValueId import_gather(NodeReader& node) {
  const graph::ValueId data = node.input(0);
  const graph::ValueId indices = node.input(1);
  const size_t dimension = dimension_of(node.integer("axis", 0), node.rank(data));
  const std::optional<Scalar> index = node.literal(indices);
  if (index && is_signed_integer(index->type())) {
    return pick(node, data, dimension, index->integer(), node.shape(indices));
  }
  return node.compute(ops::gather(node.type(data), node.type(indices), dimension), {data, indices},
                      graph::Preference::RowMajor);
}

graph::ValueId import_gather_elements(NodeReader& node) {
  graph::ValueId data = node.input(0);
  graph::ValueId indices = node.input(1);
  const size_t dimension = dimension_of(node.integer("axis", 0), node.rank(data));
  for (size_t d = 0; d < std::min(node.rank(data), node.rank(indices)); ++d) {
    if (d != dimension) agree(node, {{&data, d}, {&indices, d}});
  }
  return node.compute(ops::gather_elements(node.type(data), node.type(indices), dimension), {data, indices},
                      graph::Preference::RowMajor);
}

graph::ValueId import_gather_nd(NodeReader& node) {
  graph::ValueId data = node.input(0);
  graph::ValueId indices = node.input(1);
  const int64_t batch = node.integer("batch_dims", 0);
  if (batch < 0) fail("batch_dims is negative");
  for (size_t d = 0; d < std::min({static_cast<size_t>(batch), node.rank(data), node.rank(indices)}); ++d)
    agree(node, {{&data, d}, {&indices, d}});
  if (node.rank(indices) > 0 && is_open(node.sizes(indices).back()))
    fail("the number of coordinates is open");
  return node.compute(ops::gather_slices(node.type(data), node.type(indices), static_cast<size_t>(batch)),
                      {data, indices}, graph::Preference::RowMajor);
}

graph::ValueId import_one_hot(NodeReader& node) {
  const graph::ValueId indices = node.cast(node.input(0), DType::I64);
  const Expr depth = node.size_input(1);
  const graph::ValueId values = node.input(2);
  if (node.shape(values) != Shape{2})
    fail("the values have shape {}, not [2]", shape_text(node.shape(values)));
  Shape shape = node.shape(indices);
  const size_t dimension = dimension_of(node.integer("axis", -1), shape.size() + 1);
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(dimension), 1);
  const Expr wrap = node.opset() >= 11 ? depth : 0;
  return node.elementwise(
      {node.reshape(indices, shape), node.count_up(depth, dimension, shape.size()),
       node.slice(values, 0, 1, 1), node.slice(values, 0, 0, 1)},
      [&](const Elements& x) { return select(equal(x[0], x[1]) || equal(x[0], x[1] - wrap), x[2], x[3]); });
}

}  // namespace

std::vector<Operator> gather_operators() {
  return {
      {"Gather", 1, import_gather},
      {"GatherElements", 11, import_gather_elements},
      {"GatherND", 11, import_gather_nd},
      {.name = "OneHot",
       .since = 9,
       .import = import_one_hot,
       .constant_inputs = {1},
       .rounded_inputs = {0, 1}},
  };
}

}  // namespace lw::importer
