#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "graph/graph.h"
#include "onnx/file.h"
#include "onnx/operators.h"
#include "ops/elementwise.h"

namespace lw::importer {

/// One node of the file, as an operator's import sees it. It notes which inputs and attributes the import
/// reads and which outputs it defines, so that none is ignored.
class NodeReader {
 public:
  NodeReader(const FileNode& node, int opset, std::vector<std::optional<ValueId>> inputs, Graph& graph);

  /// Runs an import, and gives a value for each output that the node names.
  std::vector<std::optional<ValueId>> run(const Import& import);

  [[nodiscard]] int opset() const { return opset_; }

  ValueId input(size_t position);
  std::optional<ValueId> optional_input(size_t position);
  /// For an operator that takes one or more.
  std::vector<ValueId> all_inputs();
  /// The elements of one of the operator's `constant_inputs`.
  Scalar scalar_input(size_t position);
  Shape integers_input(size_t position);
  /// A list that was an attribute until `opset`, and has been an input since.
  std::optional<Shape> moved_integers(std::string_view name, int opset, size_t position);

  template <typename T>
  std::optional<T> attribute(std::string_view name) {
    const Attribute* found = take_attribute(name);
    if (found == nullptr) return std::nullopt;
    if (const T* value = std::get_if<T>(found)) return *value;
    fail("the attribute \"{}\" has the wrong type", name);
  }
  template <typename T>
  T required(std::string_view name) {
    if (std::optional<T> value = attribute<T>(name)) return std::move(*value);
    fail("the attribute \"{}\" is missing", name);
  }
  int64_t integer(std::string_view name, int64_t otherwise) {
    return attribute<int64_t>(name).value_or(otherwise);
  }
  double real(std::string_view name, float otherwise) { return attribute<float>(name).value_or(otherwise); }
  bool flag(std::string_view name, bool otherwise = false);
  /// A string attribute that must be one of `choices`, of which the first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices);
  /// Accepts an attribute whose value cannot change the result.
  void has_no_effect(std::string_view name) { take_attribute(name); }

  [[nodiscard]] size_t output_count() const { return outputs_.size(); }
  [[nodiscard]] bool wants_output(size_t position) const;
  void set_output(size_t position, ValueId value) { outputs_.at(position) = value; }

  [[nodiscard]] TensorType type(ValueId value) const { return {graph_.value(value).type, shape(value)}; }
  [[nodiscard]] std::vector<TensorType> types(const std::vector<ValueId>& values) const;
  [[nodiscard]] Shape shape(ValueId value) const { return graph_.value(value).shape; }
  [[nodiscard]] size_t rank(ValueId value) const { return graph_.value(value).shape.size(); }
  /// The element of a constant that has just one.
  [[nodiscard]] std::optional<Scalar> literal(ValueId value) const;

  // These add to the graph.
  ValueId constant(Array data) { return graph_.add_constant(std::move(data)); }
  ValueId constant(Scalar scalar);
  ValueId compute(Computation computation, const std::vector<ValueId>& inputs,
                  Preference preference = Preference::LikeInput);
  ValueId elementwise(const std::vector<ValueId>& inputs, const ops::ElementFunction& function);
  ValueId cast(ValueId value, DType type);
  ValueId view(View view, ValueId source);
  ValueId reshape(ValueId source, Shape to) {
    return view(View::reshape(shape(source), std::move(to)), source);
  }
  /// `extent` positions along one dimension.
  ValueId slice(ValueId source, size_t dimension, int64_t start, int64_t extent, int64_t step = 1);

 private:
  const Attribute* take_attribute(std::string_view name);
  Array constant_input(size_t position);

  const FileNode& node_;
  int opset_;
  Graph& graph_;
  std::vector<std::optional<ValueId>> inputs_;
  std::vector<std::optional<ValueId>> outputs_;
  std::vector<bool> inputs_read_;
  std::vector<std::string_view> attributes_read_;
};

/// An axis of ONNX, which counts from the end if it is negative.
size_t dimension_of(int64_t axis, size_t rank);
/// In the order given. Refuses one that is named twice.
std::vector<size_t> dimensions_of(const Shape& axes, size_t rank);
Dimensions sorted_dimensions_of(const Shape& axes, size_t rank);

}  // namespace lw::importer
