#include "frontend/ops/scatter.h"

#include "frontend/onnx/node_reader.h"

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
  const std::vector<graph::ValueId> operands{node.input(0), node.input(1), node.input(2)};
  const std::vector<ops::TensorType> types = node.types(operands);
  const size_t dimension = dimension_of(node.integer("axis", 0), types[0].shape.size());
  return node.compute(ops::scatter_elements(types[0], types[1], types[2], dimension, read_update(node)),
                      operands, graph::Preference::RowMajor);
}

graph::ValueId import_scatter_nd(NodeReader& node) {
  const Shape data = node.shape(node.input(0));
  const Shape indices = node.shape(node.input(1));
  const Shape updates = node.shape(node.input(2));
  const bool has_coordinates = !indices.empty() && indices.back() <= std::ssize(data);
  const Shape turns = has_coordinates ? ops::part(indices, 0, indices.size() - 1) : Shape();
  const Shape slice = has_coordinates ? ops::part(data, indices.back(), data.size()) : Shape();
  if (!has_coordinates || updates != ops::joined(turns, slice)) {
    fail("indices of shape {} and updates of shape {} do not fit {}", shape_text(indices),
         shape_text(updates), shape_text(data));
  }
  const std::vector<graph::ValueId> operands{
      node.input(0), node.reshape(node.input(1), {element_count(turns), indices.back()}),
      node.reshape(node.input(2), ops::joined({element_count(turns)}, slice))};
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
      cache, node.input(1), given ? *given : node.filled({DType::I64, {node.shape(cache).front()}}, 0)};
  const std::vector<ops::TensorType> types = node.types(operands);
  const bool wraps = node.choice("mode", {"linear", "circular"}) == "circular";
  return node.compute(ops::overwrite_run(types[0], types[1], types[2], dimension, wraps), operands);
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
