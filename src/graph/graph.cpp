#include "graph/graph.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "graph/edit.h"
#include "ir/interpreter.h"
#include "ops/elementwise.h"

namespace lw {
namespace {

/// The interpreter takes about a second for this many points. A larger computation is compiled instead.
constexpr double kMostPointsToFold = 1 << 24;

bool is_quick_to_interpret(const Computation& computation) {
  double points = 0;
  for (const Stage& stage : computation.stages) points += points_of(stage.all_axes());
  return points <= kMostPointsToFold;
}

/// The one number that a constant holds, however often it repeats it.
std::optional<Scalar> as_literal(const Value& value) {
  if (!value.constant) return std::nullopt;
  // Nothing reads an element of an empty tensor, so any number will do.
  if (element_count(value.shape) == 0) return Scalar::from_integer(value.type, 0);
  const auto& [buffer, layout] = *value.constant;
  for (size_t d = 0; d < value.shape.size(); ++d) {
    if (value.shape[d] > 1 && layout.strides[d] != 0) return std::nullopt;
  }
  return Scalar::read(value.type, buffer.data(), layout.offset);
}

}  // namespace

ValueId Graph::add_input(std::string name, DType type, Shape shape) {
  const ValueId id = element_count(shape) == 0 ? add_constant(Array(type, std::move(shape)))
                                               : add_value({.type = type, .shape = std::move(shape)});
  values_[id].name = std::move(name);
  inputs_.push_back(id);
  return id;
}

ValueId Graph::add_constant(Array data) {
  Value value{.type = data.type(), .shape = data.shape()};
  value.constant = Constant{std::move(data), {0, row_major_strides(value.shape)}};
  return add_value(std::move(value));
}

ValueId Graph::add_computation(Origin origin, Computation computation, const std::vector<ValueId>& inputs,
                               Preference preference) {
  std::unordered_map<Symbol, ValueId> sources;
  for (const Tensor& tensor : computation.tensors) {
    if (tensor.role == Role::Input) sources.emplace(tensor.name, inputs.at(sources.size()));
  }
  Tensor& output = computation.tensor(computation.stages.back().name());
  output.role = Role::Output;
  Value result{.type = output.type, .shape = output.shape};
  if (element_count(result.shape) == 0) return add_constant(Array(result.type, result.shape));

  rewrite_loads(computation, [&](const Expr& load) {
    const auto source = sources.find(load.name());
    // A checked index must still be checked.
    const bool plain =
        std::ranges::none_of(load.args(), [](const Expr& e) { return e.op() == Op::CheckIndex; });
    const std::optional<Scalar> literal =
        source != sources.end() && plain ? as_literal(value(source->second)) : std::nullopt;
    return literal ? Expr(*literal) : load;
  });
  remove_unused(computation);

  std::vector<ValueId> read;
  for (Tensor& tensor : computation.tensors) {
    if (tensor.role != Role::Input) continue;
    read.push_back(sources.at(tensor.name));
    if (value(read.back()).constant) tensor.role = Role::Constant;
  }
  const bool known = std::ranges::count(computation.tensors, Role::Input, &Tensor::role) == 0;
  if (known && is_quick_to_interpret(computation)) {
    return add_constant(evaluate(std::move(computation), read));
  }
  const ValueId id = add_value(std::move(result));
  nodes_.push_back({{std::move(origin)}, std::move(computation), std::move(read), id, preference});
  return id;
}

ValueId Graph::add_view(Origin origin, View view, ValueId source) {
  if (view.is_identity()) return source;
  Value result{.type = value(source).type, .shape = view.shape()};
  if (element_count(result.shape) == 0) return add_constant(Array(result.type, result.shape));
  if (const std::optional<Constant>& constant = value(source).constant) {
    std::optional<Layout> layout = view.apply(constant->layout);
    result.constant = layout ? Constant{constant->buffer, std::move(*layout)}
                             : Constant{elements(source), {0, row_major_strides(result.shape)}};
    return add_value(std::move(result));
  }
  const ValueId id = add_value(std::move(result));
  nodes_.push_back({{std::move(origin)}, std::move(view), {source}, id});
  return id;
}

void Graph::name(ValueId id, const std::string& name) {
  if (values_[id].name.empty()) values_[id].name = name;
}

Array Graph::elements(ValueId id) const {
  const Value& source = value(id);
  if (!source.constant) internal_error("only a constant has elements");
  const auto& [buffer, layout] = *source.constant;
  if (buffer.shape() == source.shape && layout == Layout{0, row_major_strides(source.shape)}) return buffer;
  Computation copy = ops::copy({source.type, source.shape});
  copy.tensors.back().role = Role::Output;
  return evaluate(std::move(copy), {id});
}

Array Graph::evaluate(Computation computation, const std::vector<ValueId>& inputs) const {
  std::vector<void*> arguments;
  for (Tensor& tensor : computation.tensors) {
    if (tensor.role != Role::Input && tensor.role != Role::Constant) continue;
    const std::optional<Constant>& constant = value(inputs[arguments.size()]).constant;
    if (!constant) internal_error("only constants can be folded");
    tensor.strides = constant->layout.strides;
    arguments.push_back(constant->buffer.data<std::byte>() +
                        (constant->layout.offset * size_of(tensor.type)));
  }
  const Tensor& output = computation.tensor(computation.stages.back().name());
  Array result(output.type, output.shape);
  arguments.push_back(result.data());
  interpret(computation, arguments);
  return result;
}

ValueId Graph::add_value(Value value) {
  values_.push_back(std::move(value));
  return values_.size() - 1;
}

}  // namespace lw
