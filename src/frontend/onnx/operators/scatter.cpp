#include "frontend/ops/scatter.h"

#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/onnx/open_views.h"

namespace lw::importer {
namespace {

ops::Update read_update(NodeReader& node) {
  const std::string_view name = node.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (name == "add") return ops::Update::Sum;
  if (name == "mul") return ops::Update::Product;
  if (name == "max") return ops::Update::Maximum;
  if (name == "min") return ops::Update::Minimum;
  return name == "mean" ? ops::Update::Mean : ops::Update::Last;
}

graph::ValueId import_scatter_elements(NodeReader& node) {
  std::vector<graph::ValueId> operands{node.input(0), node.input(1), node.input(2)};
  const size_t dimension = dimension_of(node.integer("axis", 0), node.rank(operands[0]));
  for (size_t d = 0; d < std::min({node.rank(operands[0]), node.rank(operands[1]), node.rank(operands[2])});
       ++d) {
    const Expr whole = node.type(operands[0]).size(d);
    const Expr updated = node.type(operands[1]).size(d);
    std::vector<DimensionOf> same{{&operands[1], d}, {&operands[2], d}};
    if (d != dimension && node.in_example(updated) == node.in_example(whole))
      same.push_back({operands.data(), d});
    if (d != dimension && !node.decide(updated <= whole))
      fail("the indices do not fit the data along dimension {}", d);
    agree(node, same);
  }
  const std::vector<ops::TensorType> types = node.types(operands);
  return node.compute(ops::scatter_elements(types[0], types[1], types[2], dimension, read_update(node)),
                      operands, graph::Preference::RowMajor);
}

graph::ValueId import_scatter_nd(NodeReader& node) {
  graph::ValueId data = node.input(0);
  graph::ValueId indices = node.input(1);
  graph::ValueId updates = node.input(2);
  const auto refuse = [&] {
    fail("indices of shape {} and updates of shape {} do not fit {}", shape_text(node.shape(indices)),
         shape_text(node.shape(updates)), shape_text(node.shape(data)));
  };
  const size_t rank = node.rank(data);
  if (node.rank(indices) == 0 || is_open(node.sizes(indices).back())) refuse();
  const size_t outer = node.rank(indices) - 1;
  const auto coordinates = static_cast<size_t>(node.shape(indices).back());
  if (coordinates > rank || node.rank(updates) != outer + rank - coordinates) refuse();
  for (size_t d = 0; d < node.rank(updates); ++d)
    agree(node, {{&updates, d},
                 d < outer ? DimensionOf{&indices, d} : DimensionOf{&data, d - outer + coordinates}});

  const Sizes turns = ops::part(node.sizes(indices), 0, outer);
  const Sizes slice = ops::part(node.sizes(data), coordinates, rank);
  if (node.sizes(updates) != ops::joined(turns, slice)) refuse();
  const std::vector<graph::ValueId> operands{
      data, reshape_open(node, indices, {ops::product_of(turns), coordinates}),
      reshape_open(node, updates, ops::joined({ops::product_of(turns)}, slice))};
  const std::vector<ops::TensorType> types = node.types(operands);
  return node.compute(ops::scatter_slices(types[0], types[1], types[2], read_update(node)), operands,
                      graph::Preference::RowMajor);
}

graph::ValueId import_tensor_scatter(NodeReader& node) {
  const graph::ValueId cache = node.input(0);
  const size_t dimension = dimension_of(node.integer("axis", -2), node.rank(cache));
  if (dimension == 0) fail("the axis cannot be that of the batch");
  const std::optional<graph::ValueId> given = node.optional_input(2);
  const std::vector<graph::ValueId> operands{
      cache, node.input(1),
      given ? *given : node.filled(ops::TensorType::of(DType::I64, {node.sizes(cache).front()}), 0)};
  const std::vector<ops::TensorType> types = node.types(operands);
  if (node.rank(operands[1]) > dimension && node.decide(types[1].size(dimension) > types[0].size(dimension)))
    fail("the update does not fit the cache");
  const Expr size = types[0].size(dimension);
  if (node.choice("mode", {"linear", "circular"}) == "linear")
    return node.overwrite(operands[0], operands[1], operands[2], dimension, size);
  return node.compute(ops::overwrite_rows(types, dimension, size, true), operands);
}

}  // namespace

std::vector<Operator> scatter_operators() {
  return {
      {"Scatter", 9, import_scatter_elements},
      {"ScatterElements", 11, import_scatter_elements},
      {"ScatterND", 11, import_scatter_nd},
      {"TensorScatter", 24, import_tensor_scatter},
  };
}

}  // namespace lw::importer
