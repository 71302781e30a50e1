#include "frontend/onnx/import_node.h"

#include <algorithm>

#include "frontend/onnx/node_reader.h"

namespace lw::importer {
namespace {

using Values = std::vector<std::optional<graph::ValueId>>;

class NodeImporter {
 public:
  NodeImporter(const FileNode& node, const ImportedList& inputs, graph::Graph& graph)
      : node_(node), op_(*find_operator(node.op)), inputs_(inputs), graph_(graph) {}

  ImportedList run() {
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

}  // namespace

ImportedList import_node(const FileNode& node, const ImportedList& inputs, graph::Graph& graph) {
  return NodeImporter(node, inputs, graph).run();
}

}  // namespace lw::importer
