#include "frontend/onnx/node_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/ir/ranges.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/whole_numbers.h"
#include "frontend/onnx/matching_sizes.h"
#include "frontend/ops/float8.h"
#include "frontend/ops/matmul.h"
#include "frontend/ops/rearrange.h"
#include "frontend/ops/scatter.h"
#include "support/base/weight_store.h"

namespace lw::importer {

namespace {

/// No list that decides a shape is longer.
constexpr int64_t kLongestList = 65536;
constexpr size_t kMostInputsInGroup = 32;

}  // namespace

NodeReader::NodeReader(const FileNode& node, std::vector<std::optional<graph::ValueId>> inputs,
                       graph::Graph& graph)
    : node_(node),
      graph_(graph),
      inputs_(std::move(inputs)),
      outputs_(node.outputs.size()),
      inputs_read_(inputs_.size(), false) {}

std::vector<std::optional<graph::ValueId>> NodeReader::run(const Operator& op) {
  if (outputs_.empty()) fail("it has no output");

  outputs_.front() = op.import(*this);
  check_all_is_used();
  return outputs_;
}

void NodeReader::check_all_is_used() const {
  for (const auto& [name, value] : node_.attributes) {
    if (std::ranges::count(attributes_read_, name) == 0) {
      fail("the attribute {:?} is not supported in opset {}", name, opset());
    }
  }
  for (size_t position = 0; position < inputs_.size(); ++position) {
    if (inputs_[position] && !inputs_read_[position]) {
      fail("input {} ({:?}) is not supported in opset {}", position, node_.inputs[position], opset());
    }
  }
  for (size_t position = 0; position < outputs_.size(); ++position) {
    if (wants_output(position) && !outputs_[position]) {
      fail("output {} ({:?}) is not supported", position, node_.outputs[position]);
    }
  }
}

std::optional<graph::ValueId> NodeReader::optional_input(size_t position) {
  if (position >= inputs_.size()) return std::nullopt;
  inputs_read_[position] = true;
  return inputs_[position];
}

graph::ValueId NodeReader::input(size_t position) {
  if (const std::optional<graph::ValueId> value = optional_input(position)) return *value;
  fail("input {} is missing", position);
}

std::vector<graph::ValueId> NodeReader::all_inputs() {
  std::vector<graph::ValueId> values{input(0)};
  while (values.size() < inputs_.size()) values.push_back(input(values.size()));
  return values;
}

Array NodeReader::constant_input(size_t position) {
  const graph::ValueId value =
      with_fixed_elements(*this, input(position), graph_.value(input(position)).formulas);
  if (!graph_.is_known(value)) {
    invariant(std::ranges::count(find_operator(node_.op)->constant_inputs, position) > 0,
              "an import reads the elements of an input that its Operator does not list in constant_inputs");
    fail("input {} ({:?}) decides a shape, but takes too long to work out at load", position,
         node_.inputs[position]);
  }
  require_fixed(value);
  if (element_count(shape(value)) > kLongestList)
    fail("input {} decides a shape, but has more elements than the limit of {}", position, kLongestList);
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

std::vector<double> NodeReader::reals_input(size_t position) {
  const Array array = constant_input(position);
  std::vector<double> reals(array.size());
  for (int64_t i = 0; i < array.size(); ++i) reals[i] = Scalar::read(array.type(), array.data(), i).real();
  return reals;
}

Sizes NodeReader::sizes_input(size_t position) {
  const graph::Value& value = graph_.value(input(position));
  if (!is_signed_integer(value.type) || value.formulas.empty()) return sizes_of(integers_input(position));
  Sizes sizes = value.formulas;
  for (Expr& size : sizes) {
    size = graph::in_whole_numbers(Expr::cast(DType::I64, size));
    if (Ranges().of(size).is_bounded()) continue;
    // It has been worked out in floats. It most likely grows with the sizes that it is made from.
    const Expr most =
        simplify(rewrite(size, [](const Expr& e) { return e.op() == Op::Size ? e.arg(2) : e; }));
    if (most.as_integer().value_or(-1) >= 0 && decide(size >= 0 && size <= most))
      size = minimum(maximum(size, 0), most);
  }
  return sizes;
}

Expr NodeReader::size_input(size_t position) {
  const std::vector<Expr>& formulas = graph_.value(input(position)).formulas;
  const std::optional<Expr> whole =
      formulas.size() == 1 ? graph::as_whole_number(formulas.front()) : std::nullopt;
  return whole ? *whole : Expr(scalar_input(position).cast(DType::I64));
}

std::optional<Shape> NodeReader::moved_integers(std::string_view name, int opset, size_t position) {
  if (node_.opset < opset) return attribute<Shape>(name);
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

std::vector<ops::TensorType> NodeReader::types(const std::vector<graph::ValueId>& values) const {
  std::vector<ops::TensorType> result(values.size());
  std::ranges::transform(values, result.begin(), [&](graph::ValueId value) { return type(value); });
  return result;
}

std::optional<Scalar> NodeReader::literal(graph::ValueId value) const {
  const graph::Value& source = graph_.value(value);
  if (!source.constant || element_count(source.shape) != 1) return std::nullopt;
  return Scalar::read(source.type, source.constant->buffer.data(), source.constant->layout.offset);
}

std::optional<Expr> NodeReader::whole_number(graph::ValueId value) const {
  const std::vector<Expr>& formulas = graph_.value(value).formulas;
  if (formulas.size() == 1) return graph::as_whole_number(formulas.front());
  const std::optional<Scalar> number = literal(value);
  return number && is_integer(number->type()) ? std::optional(Expr(number->cast(DType::I64))) : std::nullopt;
}

std::optional<Scalar> NodeReader::repeated_byte(graph::ValueId value) const {
  const graph::Value& source = graph_.value(value);
  if (!source.constant || size_of(source.type) != 1 || element_count(source.shape) == 0) return std::nullopt;
  const Array& buffer = source.constant->buffer;
  const PageOutAfter scan(buffer);
  const std::span bytes(buffer.data<std::uint8_t>(), buffer.bytes());
  if (std::ranges::adjacent_find(bytes, std::not_equal_to()) != bytes.end()) return std::nullopt;
  return Scalar::read(source.type, buffer.data(), 0);
}

std::optional<graph::ValueId> NodeReader::narrow_source(graph::ValueId value) const {
  const std::optional<size_t> widening = graph_.value(value).widening;
  return widening ? std::optional(graph_.nodes()[*widening].inputs.front()) : std::nullopt;
}

void NodeReader::set_output_of_own_type(size_t position, graph::ValueId value) {
  set_output(position, value);
  outputs_of_own_type_.push_back(position);
}

bool NodeReader::has_own_type(size_t position) const {
  return std::ranges::count(outputs_of_own_type_, position) > 0;
}

bool NodeReader::is_finite(graph::ValueId value) const {
  const graph::Value& source = graph_.value(value);
  if (!is_float(source.type)) return true;
  if (!graph_.is_known(value)) return false;
  // The whole buffer, of which the value may be a view: scanning it is quicker than copying the view.
  const Array buffer = source.constant ? source.constant->buffer : graph_.elements(value);
  const PageOutAfter scan(buffer);
  for (int64_t i = 0, count = buffer.size(); i < count; ++i) {
    if (!std::isfinite(Scalar::read(source.type, buffer.data(), i).real())) return false;
  }
  return true;
}

bool NodeReader::is_open(graph::ValueId value) const {
  return !graph_.value(value).open.empty() || !graph_.value(value).formulas.empty();
}

void NodeReader::require_fixed(graph::ValueId value) const {
  if (!graph_.value(value).open.empty()) fail("it needs fixed sizes");
}

bool NodeReader::condition(graph::ValueId value) {
  const graph::Value& condition = graph_.value(value);
  if (condition.type != DType::Bool || element_count(condition.shape) != 1)
    fail("a condition must be one bool, not {}{}", name_of(condition.type), shape_text(condition.shape));
  if (!condition.formulas.empty()) return decide(condition.formulas.front());
  if (!condition.constant) fail("the condition {:?} is not known before the run", condition.name);
  return *graph_.elements(value).data<std::uint8_t>() != 0;
}

graph::ValueId NodeReader::filled(const ops::TensorType& tensor, double value) {
  return broadcast(constant(Scalar::from_real(tensor.type, value)), tensor.sizes());
}

graph::ValueId NodeReader::formulas(const Shape& shape, std::vector<Expr> elements) {
  if (elements.empty()) return constant(Array(DType::I64, shape));
  return graph_.add_formulas(origin(), shape, std::move(elements));
}

graph::ValueId NodeReader::constant(Scalar scalar) {
  Array array(scalar.type(), {});
  scalar.write(array.data(), 0);
  return constant(std::move(array));
}

graph::ValueId NodeReader::compute(Computation computation, const std::vector<graph::ValueId>& inputs,
                                   graph::Preference preference) {
  return graph_.add_computation(origin(), std::move(computation), inputs, preference);
}

graph::ValueId NodeReader::elementwise(std::vector<graph::ValueId> inputs,
                                       const ops::ElementFunction& function) {
  agree_for_broadcast(*this, inputs);
  return compute(ops::elementwise(types(inputs), function), inputs);
}

graph::ValueId NodeReader::widen(graph::ValueId narrow, const std::vector<graph::ValueId>& parameters,
                                 const ops::ElementFunction& function) {
  return graph_.add_widening(origin(), function, narrow, parameters);
}

graph::ValueId NodeReader::map(graph::ValueId value, const std::function<Expr(const Expr&)>& function) {
  return elementwise({value}, [&](const Elements& x) { return function(x[0]); });
}

graph::ValueId NodeReader::binary(Op op, graph::ValueId a, graph::ValueId b) {
  return elementwise({a, b}, [op](const Elements& x) { return Expr::make(op, x); });
}

graph::ValueId NodeReader::cast(graph::ValueId value, DType type, bool saturates) {
  if (graph_.value(value).type == type) return value;
  if (is_float8(graph_.value(value).type))
    return cast(widen(value, {}, [](const Elements& x) { return ops::from_float8(x[0]); }), type, saturates);
  if (is_float8(type)) {
    const graph::ValueId real = graph_.value(value).type == DType::F64 ? value : cast(value, DType::F32);
    return map(real, [&](const Expr& x) { return ops::to_float8(x, type, saturates); });
  }
  const auto convert = [&](const Elements& x) { return Expr::cast(type, x[0]); };
  const DType from = graph_.value(value).type;
  // A cast of other activations fuses with its neighbours as any map does.
  const bool stays_narrow =
      type == DType::F32 && (from == DType::BF16 || (from != DType::Bool && graph_.value(value).constant));
  return stays_narrow ? widen(value, {}, convert) : elementwise({value}, convert);
}

graph::ValueId NodeReader::matmul(graph::ValueId a, graph::ValueId b) {
  if (rank(a) > 0 && rank(b) > 0) agree(*this, {{&a, rank(a) - 1}, {&b, std::max<size_t>(rank(b), 2) - 2}});
  for (size_t back = 3; back <= std::min(rank(a), rank(b)); ++back)
    agree(*this, {{&a, rank(a) - back}, {&b, rank(b) - back}}, Broadcasting::Yes);
  return compute(ops::matmul(type(a), type(b)), {a, b}, graph::Preference::RowMajor);
}

graph::ValueId NodeReader::reduce(graph::ValueId value, ops::Statistic statistic,
                                  const ops::Dimensions& reduced, bool keep) {
  return compute(ops::reduce(type(value), statistic, reduced, keep), {value});
}

graph::ValueId NodeReader::in_groups(
    std::vector<graph::ValueId> values,
    const std::function<graph::ValueId(const std::vector<graph::ValueId>&)>& combine) {
  while (values.size() > kMostInputsInGroup) {
    std::vector<graph::ValueId> results;
    for (size_t first = 0; first < values.size(); first += kMostInputsInGroup)
      results.push_back(
          combine(ops::part(values, first, std::min(first + kMostInputsInGroup, values.size()))));
    values = std::move(results);
  }
  return combine(values);
}

graph::ValueId NodeReader::concatenate(std::vector<graph::ValueId> parts, size_t dimension) {
  agree_except_along(*this, parts, dimension);
  const graph::ValueId result = in_groups(parts, [&](const std::vector<graph::ValueId>& group) {
    return group.size() == 1 ? group.front() : compute(ops::concatenate(types(group), dimension), group);
  });
  if (parts.size() == 2) graph_.note_update(result, {dimension, type(parts[0]).size(dimension), true}, parts);
  return result;
}

graph::ValueId NodeReader::overwrite(graph::ValueId base, graph::ValueId rows, graph::ValueId starts,
                                     size_t dimension, const Expr& size) {
  std::vector<graph::ValueId> operands{base, rows};
  if (rank(rows) != rank(base) || rank(starts) != 1)
    fail("an update of shape {} does not fit {}", shape_text(shape(rows)), shape_text(shape(base)));
  agree_except_along(*this, operands, dimension);
  agree_with(*this, {&starts, 0}, type(operands[0]).size(0));
  const Expr count = type(operands[1]).size(dimension);
  if (!decide(count <= size)) fail("the update does not fit the cache");
  operands.push_back(compute_once(ops::checked_starts(type(starts), simplify(size - count + 1)), {starts}));
  const graph::ValueId result =
      compute(ops::overwrite_rows(types(operands), dimension, size), operands, graph::Preference::RowMajor);
  graph_.note_update(result, {dimension, 0, false}, operands);
  return result;
}

graph::ValueId NodeReader::count_up(const Expr& size, size_t dimension, size_t rank) {
  return reshape(compute(ops::count_up(size), {}), ops::replaced(Shape(rank, 1), dimension, room_for(size)));
}

graph::ValueId NodeReader::view(ops::View view, graph::ValueId source, Sizes sizes) {
  return graph_.add_view(origin(), std::move(view), source, std::move(sizes));
}

graph::ValueId NodeReader::slice(graph::ValueId source, size_t dimension, const Expr& start,
                                 const Expr& count, int64_t step) {
  const Shape from = shape(source);
  const Sizes wanted = ops::replaced(sizes(source), dimension, simplify(count));
  const int64_t extent = room_for(wanted[dimension]);
  const std::optional<int64_t> first = simplify(start).as_integer();
  if (wanted == sizes(source)) return source;
  if (!first || (extent > 0 && *first + ((extent - 1) * step) >= from[dimension]))
    return compute(ops::run_along(type(source), dimension, start, wanted[dimension], step), {source});
  if (lw::is_open(wanted) || !type(source).open.empty())
    return view(ops::View::part(from, dimension, *first, extent, step), source, wanted);
  Shape starts(from.size(), 0);
  Shape steps(from.size(), 1);
  Shape extents = from;
  starts[dimension] = *first;
  steps[dimension] = step;
  extents[dimension] = extent;
  return view(ops::View::slice(from, std::move(starts), steps, std::move(extents)), source);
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

ops::Dimensions sorted_dimensions_of(const Shape& axes, size_t rank) {
  ops::Dimensions result = dimensions_of(axes, rank);
  std::ranges::sort(result);
  return result;
}

}  // namespace lw::importer
