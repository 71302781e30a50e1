#include "frontend/onnx/import_node.h"

#include <algorithm>
#include <ranges>

#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/node_reader.h"

namespace lw::importer {
namespace {

using Values = std::vector<std::optional<graph::ValueId>>;

class NodeImporter {
 public:
  NodeImporter(const FileNode& node, const ImportedList& inputs, graph::Graph& graph)
      : node_(node), op_(*find_operator(node.op)), inputs_(inputs), graph_(graph) {}

  ImportedList run() {
    for (size_t position = 0; position < inputs_.size(); ++position) {
      const std::optional<Imported>& input = inputs_[position];
      if (op_.halves == Halves::Widened && input && is_read(position) && is_float8(type_of(input->value)))
        fail("an 8-bit float can only be moved, cast or dequantised");
    }
    if (op_.halves == Halves::Widened) return compute_in_f32();
    ImportedList outputs = as_imported(NodeReader(node_, rounded_inputs(), graph_).run(op_));
    const auto is_rounded = [](const std::optional<Imported>& input) { return input && input->unrounded; };
    if (op_.halves == Halves::Moved && std::ranges::any_of(inputs_, is_rounded)) move_unrounded(outputs);
    return outputs;
  }

 private:
  ImportedList compute_in_f32() {
    NodeReader reader(node_, widened_inputs(), graph_);
    ImportedList outputs = as_imported(reader.run(op_));
    const DType type = first_float_type().value_or(DType::F32);
    if (!is_half(type)) return outputs;
    for (size_t position = 0; position < outputs.size(); ++position) {
      std::optional<Imported>& output = outputs[position];
      if (output && type_of(output->value) == DType::F32 && !reader.has_own_type(position))
        output = Imported{cast(output->value, type), output->value};
    }
    return outputs;
  }

  /// Imports the node a second time, on the f32 values. The plan drops whichever of the two nothing reads.
  void move_unrounded(ImportedList& outputs) {
    const Values moved = NodeReader(node_, widened_inputs(), graph_).run(op_);
    for (size_t position = 0; position < outputs.size(); ++position) {
      std::optional<Imported>& output = outputs[position];
      if (output && is_half(type_of(output->value))) output->unrounded = moved[position];
    }
  }

  [[nodiscard]] Values rounded_inputs() const {
    Values values;
    values.reserve(inputs_.size());
    for (const std::optional<Imported>& input : inputs_)
      values.push_back(input ? std::optional(input->value) : std::nullopt);
    return values;
  }

  Values widened_inputs() {
    Values values = rounded_inputs();
    for (size_t position = 0; position < inputs_.size(); ++position) {
      const std::optional<Imported>& input = inputs_[position];
      if (!input || !is_read(position) || !is_half(type_of(input->value))) continue;
      const bool sees_rounding = std::ranges::count(op_.rounded_inputs, position) > 0;
      values[position] =
          input->unrounded && !sees_rounding ? input->unrounded : cast(input->value, DType::F32);
    }
    return values;
  }

  /// The type of the node's float results.
  [[nodiscard]] std::optional<DType> first_float_type() const {
    for (size_t position = 0; position < inputs_.size(); ++position) {
      const std::optional<Imported>& input = inputs_[position];
      if (input && is_read(position) && is_float(type_of(input->value))) return type_of(input->value);
    }
    return std::nullopt;
  }

  static ImportedList as_imported(const Values& values) {
    ImportedList list;
    list.reserve(values.size());
    for (const std::optional<graph::ValueId>& value : values)
      list.push_back(value ? std::optional(Imported{*value}) : std::nullopt);
    return list;
  }

  [[nodiscard]] bool is_read(size_t position) const {
    return std::ranges::count(op_.unread_inputs, position) == 0;
  }
  [[nodiscard]] DType type_of(graph::ValueId value) const { return graph_.value(value).type; }
  graph::ValueId cast(graph::ValueId value, DType type) {
    return NodeReader(node_, {}, graph_).cast(value, type);
  }

  const FileNode& node_;
  const Operator& op_;
  const ImportedList& inputs_;
  graph::Graph& graph_;
};

/// The open sizes of some inputs, those of later dimensions first.
Sizes open_sizes_in(const ImportedList& inputs, const graph::Graph& graph) {
  Sizes sizes;
  for (const std::optional<Imported>& input : inputs) {
    if (!input) continue;
    for (const Expr& size : std::views::reverse(graph.value(input->value).open)) {
      if (is_open(size) && std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  return sizes;
}

/// The inputs with constants for those of their sizes that are among `sizes`.
ImportedList with_fixed_sizes(const FileNode& node, ImportedList inputs, const Sizes& sizes,
                              graph::Graph& graph) {
  NodeReader reader(node, {}, graph);
  for (std::optional<Imported>& input : inputs) {
    for (const Expr& size : input ? sizes : Sizes()) {
      input->value = with_fixed_size(reader, input->value, size);
      if (input->unrounded) input->unrounded = with_fixed_size(reader, *input->unrounded, size);
    }
  }
  return inputs;
}

}  // namespace

ImportedList import_node(const FileNode& node, const ImportedList& inputs, graph::Graph& graph) {
  const auto attempt = [&](const ImportedList& given) -> std::optional<ImportedList> {
    const size_t assumed = graph.assumptions().size();
    try {
      return NodeImporter(node, given, graph).run();
    } catch (const Error&) {
      graph.keep_first_assumptions(assumed);
      return std::nullopt;
    }
  };
  if (graph.has_open_sizes()) {
    if (std::optional<ImportedList> outputs = attempt(inputs)) return std::move(*outputs);
  }

  // An operator may need some size to be a constant. The graph is then for that size alone, and the others
  // stay open.
  const Sizes open = open_sizes_in(inputs, graph);
  for (const Expr& size : open) {
    const size_t assumed = graph.assumptions().size();
    if (std::optional<ImportedList> outputs = attempt(with_fixed_sizes(node, inputs, {size}, graph)))
      return std::move(*outputs);
    graph.keep_first_assumptions(assumed);
  }
  ImportedList fixed = with_fixed_sizes(node, inputs, open, graph);
  NodeReader reader(node, {}, graph);
  for (const size_t position : find_operator(node.op)->constant_inputs) {
    if (position < fixed.size() && fixed[position])
      fixed[position] = {
          with_fixed_elements(reader, fixed[position]->value, graph.value(fixed[position]->value).formulas)};
  }
  return NodeImporter(node, fixed, graph).run();
}

}  // namespace lw::importer
