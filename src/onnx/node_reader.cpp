#include "onnx/node_reader.h"

#include <fmt/format.h>

#include <algorithm>

namespace lw::importer {

NodeReader::NodeReader(const FileNode& node, int opset, std::vector<std::optional<ValueId>> inputs,
                       Graph& graph)
    : node_(node),
      opset_(opset),
      graph_(graph),
      inputs_(std::move(inputs)),
      outputs_(node.outputs.size()),
      inputs_read_(inputs_.size(), false) {}

std::vector<std::optional<ValueId>> NodeReader::run(const Import& import) {
  if (outputs_.empty()) fail("it has no output");
  outputs_.front() = import(*this);
  for (const auto& [name, value] : node_.attributes) {
    if (std::ranges::count(attributes_read_, name) == 0) {
      fail("the attribute {:?} is not supported in opset {}", name, opset_);
    }
  }
  for (size_t position = 0; position < inputs_.size(); ++position) {
    if (inputs_[position] && !inputs_read_[position]) {
      fail("input {} ({:?}) is not supported in opset {}", position, node_.inputs[position], opset_);
    }
  }
  for (size_t position = 0; position < outputs_.size(); ++position) {
    if (wants_output(position) && !outputs_[position]) {
      fail("output {} ({:?}) is not supported", position, node_.outputs[position]);
    }
  }
  return outputs_;
}

std::optional<ValueId> NodeReader::optional_input(size_t position) {
  if (position >= inputs_.size()) return std::nullopt;
  inputs_read_[position] = true;
  return inputs_[position];
}

ValueId NodeReader::input(size_t position) {
  if (const std::optional<ValueId> value = optional_input(position)) return *value;
  fail("input {} is missing", position);
}

std::vector<ValueId> NodeReader::all_inputs() {
  std::vector<ValueId> values{input(0)};
  while (values.size() < inputs_.size()) values.push_back(input(values.size()));
  return values;
}

Array NodeReader::constant_input(size_t position) {
  const ValueId value = input(position);
  if (!graph_.value(value).constant) {
    fail("input {} ({:?}) decides a shape, but takes too long to work out at load", position,
         node_.inputs[position]);
  }
  return graph_.elements(value);
}

Scalar NodeReader::scalar_input(size_t position) {
  const Array array = constant_input(position);
  if (array.size() != 1)
    fail("input {} must be a scalar, not of shape {}", position, shape_text(array.shape()));
  return Scalar::read(array.type(), array.data(), 0);
}

Shape NodeReader::integers_input(size_t position) {
  const Array array = constant_input(position);
  if (!is_signed_integer(array.type()) || array.shape().size() > 1) {
    fail("input {} must be a list of integers, not {}{}", position, name_of(array.type()),
         shape_text(array.shape()));
  }
  Shape integers;
  for (int64_t i = 0; i < array.size(); ++i)
    integers.push_back(Scalar::read(array.type(), array.data(), i).integer());
  return integers;
}

std::optional<Shape> NodeReader::moved_integers(std::string_view name, int opset, size_t position) {
  if (opset_ < opset) return attribute<Shape>(name);
  if (!optional_input(position)) return std::nullopt;
  return integers_input(position);
}

const Attribute* NodeReader::take_attribute(std::string_view name) {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) return nullptr;
  attributes_read_.emplace_back(found->first);
  return &found->second;
}

bool NodeReader::flag(std::string_view name, bool otherwise) {
  const int64_t value = integer(name, otherwise ? 1 : 0);
  if (value != 0 && value != 1) fail("the attribute \"{}\" must be 0 or 1, not {}", name, value);
  return value == 1;
}

std::string_view NodeReader::choice(std::string_view name, std::initializer_list<std::string_view> choices) {
  const std::string value = attribute<std::string>(name).value_or(std::string(*choices.begin()));
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) fail("{}={:?} is not supported; use {}", name, value, fmt::join(choices, ", "));
  return *found;
}

bool NodeReader::wants_output(size_t position) const {
  return position < node_.outputs.size() && !node_.outputs[position].empty();
}

std::vector<TensorType> NodeReader::types(const std::vector<ValueId>& values) const {
  std::vector<TensorType> result(values.size());
  std::ranges::transform(values, result.begin(), [&](ValueId value) { return type(value); });
  return result;
}

std::optional<Scalar> NodeReader::literal(ValueId value) const {
  const Value& source = graph_.value(value);
  if (!source.constant || element_count(source.shape) != 1) return std::nullopt;
  return Scalar::read(source.type, source.constant->buffer.data(), source.constant->layout.offset);
}

ValueId NodeReader::constant(Scalar scalar) {
  Array array(scalar.type(), {});
  scalar.write(array.data(), 0);
  return constant(std::move(array));
}

ValueId NodeReader::compute(Computation computation, const std::vector<ValueId>& inputs,
                            Preference preference) {
  return graph_.add_computation({node_.op, node_.name}, std::move(computation), inputs, preference);
}

ValueId NodeReader::elementwise(const std::vector<ValueId>& inputs, const ops::ElementFunction& function) {
  return compute(ops::elementwise(types(inputs), function), inputs);
}

ValueId NodeReader::cast(ValueId value, DType type) {
  if (graph_.value(value).type == type) return value;
  return elementwise({value}, [&](const std::vector<Expr>& x) { return Expr::cast(type, x[0]); });
}

ValueId NodeReader::view(View view, ValueId source) {
  return graph_.add_view({node_.op, node_.name}, std::move(view), source);
}

ValueId NodeReader::slice(ValueId source, size_t dimension, int64_t start, int64_t extent, int64_t step) {
  const Shape from = shape(source);
  Shape starts(from.size(), 0);
  Shape steps(from.size(), 1);
  Shape extents = from;
  starts[dimension] = start;
  steps[dimension] = step;
  extents[dimension] = extent;
  return view(View::slice(from, std::move(starts), steps, std::move(extents)), source);
}

size_t dimension_of(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) fail("axis {} is out of range for {} dimensions", axis, rank);
  return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<size_t> dimensions_of(const Shape& axes, size_t rank) {
  std::vector<size_t> result;
  for (const int64_t axis : axes) {
    const size_t dimension = dimension_of(axis, rank);
    if (std::ranges::count(result, dimension) > 0) fail("axis {} is named twice", dimension);
    result.push_back(dimension);
  }
  return result;
}

Dimensions sorted_dimensions_of(const Shape& axes, size_t rank) {
  Dimensions result = dimensions_of(axes, rank);
  std::ranges::sort(result);
  return result;
}

}  // namespace lw::importer
