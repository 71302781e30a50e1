#include "frontend/graph/graph.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "compiler/ir/choose.h"
#include "compiler/ir/interpreter.h"
#include "compiler/ir/printer.h"
#include "compiler/ir/simplify.h"
#include "compiler/ir/traverse.h"
#include "frontend/graph/bound_axes.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/formulas.h"
#include "frontend/ops/elementwise.h"
#include "support/base/error.h"

namespace lw::graph {
namespace {

/// The interpreter takes about a second for this many points.
constexpr double kMostInterpreted = 1 << 24;
/// Beyond this, compiling is quicker than interpreting.
constexpr double kWorthCompiling = 1 << 17;
/// A larger constant may be this many times as large as what it is made from, as converted weights are.
constexpr double kMostGrowth = 4;
constexpr double kMostPointsForEachElement = 64;
/// Passes follow views by recursion, so a longer run of them is broken by a copy.
constexpr int kMostViewsInARow = 32;

double all_points(const Computation& computation) {
  double points = 0;
  for (const Stage& stage : computation.stages) points += points_of(stage.all_axes());
  return points;
}

/// The one number that a value holds, however often it repeats it.
std::optional<Expr> as_literal(const Value& value) {
  if (value.formulas.size() == 1) return value.formulas.front();
  if (!value.constant) return std::nullopt;
  // Nothing reads an element of an empty tensor, so any number will do.
  if (element_count(value.shape) == 0) return constant(value.type, 0);
  const auto& [buffer, layout] = *value.constant;
  for (size_t d = 0; d < value.shape.size(); ++d) {
    if (value.shape[d] > 1 && layout.strides[d] != 0) return std::nullopt;
  }
  return Expr(Scalar::read(value.type, buffer.data(), layout.offset));
}

Value value_of(DType type, const Sizes& sizes) {
  ops::TensorType tensor = ops::TensorType::of(type, sizes);
  return {.type = type, .shape = std::move(tensor.shape), .open = std::move(tensor.open)};
}

Constant dense_constant(Array data) {
  ops::Layout layout{0, row_major_strides(data.shape())};
  return {std::move(data), std::move(layout)};
}

}  // namespace

Expr Graph::in_example(const Expr& formula) const {
  return simplify(rewrite(formula, [&](const Expr& expr) {
    return expr.op() == Op::Size ? Expr(example_.at(slot_of(expr))) : expr;
  }));
}

bool Graph::decide(const Expr& condition, const Origin& origin) {
  const Expr plain = simplify(condition);
  const bool holds = in_example(plain) == boolean(true);
  if (!is_open(plain)) return holds;
  const Expr assumed = holds ? plain : !plain;
  if (std::ranges::count(assumptions_, assumed, &Assumption::condition) == 0)
    assumptions_.push_back({assumed, origin});
  return holds;
}

void Graph::assume_sizes_fit(const Computation& computation, const Origin& origin) {
  for (const Stage& stage : computation.stages) {
    Expr is_empty = boolean(false);
    for (const Axis& axis : stage.all_axes()) {
      if (axis.bound && !decide(*axis.bound >= 0, origin)) fail("a size is negative");
      if (axis.bound) is_empty = is_empty || equal(*axis.bound, 0);
    }
    for (const Expr& value : stage.values) {
      visit(value, [&](const Expr& expr) {
        if (expr.op() == Op::CheckIndex && !decide(expr.arg(1) >= 1 || is_empty, origin))
          fail("an empty dimension cannot be indexed");
      });
    }
  }
}

ValueId Graph::add_input(std::string name, const ops::TensorType& tensor) {
  const ValueId id = add_value(value_of(tensor.type, tensor.sizes()));
  values_[id].name = std::move(name);
  inputs_.push_back(id);
  return id;
}

ValueId Graph::add_constant(Array data) {
  Value value{.type = data.type(), .shape = data.shape()};
  value.constant = dense_constant(std::move(data));
  return add_value(std::move(value));
}

ValueId Graph::as_constant(ValueId known) {
  if (value(known).constant) return known;
  const ValueId id = add_constant(elements(known));
  values_[id].open = value(known).open;
  return id;
}

ValueId Graph::add_formulas(Origin origin, const Shape& shape, std::vector<Expr> elements) {
  const DType type = elements.front().type();
  if (!is_open(elements)) {
    Array array(type, shape);
    for (int64_t i = 0; i < array.size(); ++i) elements[i].value().write(array.data(), i);
    return add_constant(std::move(array));
  }
  const std::vector<Axis> axes = ops::axes_over(shape);
  Expr position = 0;
  for (const Axis& axis : axes) position = position * axis.extent + axis.var();
  Computation computation;
  computation.add_map("y", axes, choose(simplify(position), elements), Role::Output);
  return add_node(std::move(origin), std::move(computation), {},
                  {.type = type, .shape = shape, .formulas = std::move(elements)}, Preference::RowMajor);
}

ValueId Graph::add_computation(Origin origin, Computation computation, const std::vector<ValueId>& inputs,
                               Preference preference) {
  std::vector<ValueId> operands = inputs;
  if (std::ranges::all_of(operands, [&](ValueId id) { return is_known(id); })) {
    for (ValueId& id : operands) {
      id = as_constant(id);
    }
  }
  return add_bound(std::move(origin), std::move(computation), operands, preference, Folding::Allowed);
}

ValueId Graph::add_shared(Origin origin, Computation computation, const std::vector<ValueId>& inputs) {
  // Each reader has made a view of its own.
  std::pair key(to_text(computation), inputs);
  for (ValueId& id : key.second) {
    for (const Node& node : std::views::reverse(nodes_)) {
      if (node.output < id || (node.output == id && (node.view() == nullptr || !node.view()->is_reshape())))
        break;
      if (node.output == id) id = node.inputs.front();
    }
  }
  if (const auto known = shared_.find(key); known != shared_.end()) return known->second;
  return shared_[key] =
             add_computation(std::move(origin), std::move(computation), inputs, Preference::RowMajor);
}

ValueId Graph::add_widening(Origin origin, const ops::ElementFunction& function, ValueId narrow,
                            const std::vector<ValueId>& parameters) {
  const std::vector<ValueId> inputs = ops::joined({narrow}, parameters);
  std::vector<ops::TensorType> types(inputs.size());
  std::ranges::transform(inputs, types.begin(), [&](ValueId id) { return value(id).tensor_type(); });
  Computation computation = ops::elementwise(types, function);
  const Shape shape = value(narrow).shape;
  const auto is_small = [&](ValueId id) {
    return element_count(value(id).shape) < element_count(shape) || as_literal(value(id));
  };
  // A list of constants may be needed as one, and is too small to matter.
  const bool is_list = is_known(narrow) && shape.size() < 2;
  if (is_list || size_of(value(narrow).type) > 2 || element_count(shape) < 2 || as_literal(value(narrow)) ||
      extents_of(computation.stages.back().axes) != shape || !std::ranges::all_of(parameters, is_small))
    return add_computation(std::move(origin), std::move(computation), inputs);
  const ValueId id =
      add_bound(std::move(origin), std::move(computation), inputs, Preference::LikeInput, Folding::Never);
  if (!nodes_.empty() && nodes_.back().output == id) values_[id].widening = nodes_.size() - 1;
  return id;
}

std::optional<ValueId> Graph::add_widened_view(const Origin& origin, const ops::View& view, ValueId source,
                                               const Sizes& sizes) {
  const std::optional<size_t> widening = value(source).widening;
  if (!widening) return std::nullopt;
  const Node node = nodes_[*widening];
  std::vector<ValueId> parameters;
  for (const ValueId id : std::span(node.inputs).subspan(1)) {
    Value parameter = value(id);
    if (element_count(parameter.shape) == 1) {
      parameters.push_back(add_view(origin, ops::View::reshape(parameter.shape, {}), id));
      continue;
    }
    if (!parameter.constant) return std::nullopt;
    std::optional<ops::Layout> layout =
        ops::View::broadcast(parameter.shape, value(source).shape).apply(parameter.constant->layout);
    if (layout) layout = view.apply(*layout);
    if (!layout) return std::nullopt;
    parameter.shape = view.shape();
    for (size_t d = 0; d < parameter.shape.size(); ++d) {
      if (layout->strides[d] == 0) parameter.shape[d] = 1;
    }
    parameter.constant->layout = std::move(*layout);
    parameters.push_back(add_value(std::move(parameter)));
  }
  const std::vector<Tensor> arguments = node.computation()->arguments();
  const auto function = [&](const std::vector<Expr>& elements) {
    return rewrite(node.computation()->stages.back().values.front(), [&](const Expr& expr) {
      return expr.is_load()
                 ? elements[std::ranges::find(arguments, expr.name(), &Tensor::name) - arguments.begin()]
                 : expr;
    });
  };
  return add_widening(node.origins.front(), function, add_view(origin, view, node.inputs.front(), sizes),
                      parameters);
}

bool Graph::is_known(ValueId id) const {
  const Value& known = value(id);
  return known.constant ||
         (known.widening && std::ranges::all_of(nodes_[*known.widening].inputs, [&](ValueId input) {
            return value(input).constant.has_value();
          }));
}

ValueId Graph::add_bound(Origin origin, Computation computation, const std::vector<ValueId>& inputs,
                         Preference preference, Folding folding) {
  std::unordered_map<Symbol, ValueId> sources;
  std::unordered_map<Symbol, Sizes> open;
  for (const Tensor& tensor : computation.tensors) {
    if (tensor.role != Role::Input) continue;
    const ValueId source = sources.emplace(tensor.name, inputs.at(sources.size())).first->second;
    if (!value(source).open.empty()) open.emplace(tensor.name, value(source).open);
  }
  bound_axes(computation, std::move(open));
  if (has_open_sizes()) assume_sizes_fit(computation, origin);
  Tensor& output = computation.tensor(computation.stages.back().name());
  output.role = Role::Output;
  Value result = value_of(output.type, sizes_of(computation.stages.back().axes));
  if (element_count(result.shape) == 0) return add_value(std::move(result));

  rewrite_loads(computation, [&](const Expr& load) {
    const auto source = sources.find(load.name());
    // A checked index must still be checked.
    if (source == sources.end() || contains(load, Op::CheckIndex)) return load;
    return as_literal(value(source->second)).value_or(load);
  });
  remove_unused(computation);

  std::vector<ValueId> read;
  for (Tensor& tensor : computation.tensors) {
    if (tensor.role != Role::Input) continue;
    read.push_back(sources.at(tensor.name));
    if (value(read.back()).constant) tensor.role = Role::Constant;
  }
  if (varying_tensors(computation).empty()) {
    if (folding == Folding::Allowed && is_quick_to_fold(computation, read)) {
      result.constant = dense_constant(evaluate(std::move(computation), read));
      return add_value(std::move(result));
    }
  } else if (std::optional<std::vector<Expr>> elements = formulas_of(*this, computation, read)) {
    return add_formulas(std::move(origin), result.shape, std::move(*elements));
  }
  return add_node(std::move(origin), std::move(computation), std::move(read), std::move(result), preference);
}

ValueId Graph::add_node(Origin origin, Computation computation, std::vector<ValueId> inputs, Value result,
                        Preference preference) {
  const ValueId id = add_value(std::move(result));
  nodes_.push_back({{std::move(origin)}, std::move(computation), std::move(inputs), id, preference});
  return id;
}

ValueId Graph::add_view(Origin origin, ops::View view, ValueId source, Sizes sizes) {
  const ops::TensorType from = value(source).tensor_type();
  if (sizes.empty()) sizes = view.apply(from.open);
  for (const Expr& size : sizes) {
    if (is_open(size) && !decide(size >= 0, origin)) fail("a size is negative");
  }
  Value result = value_of(from.type, sizes);
  invariant(result.shape == view.shape(), "a view has room for its sizes");
  if (view.is_identity() && result.open == from.open) return source;
  if (element_count(result.shape) == 0) return add_value(std::move(result));
  if (std::optional<std::vector<Expr>> elements =
          result.open.empty() ? formulas_of(value(source), view) : std::nullopt)
    return add_formulas(std::move(origin), result.shape, std::move(*elements));

  if (const std::optional<ValueId> widened = add_widened_view(origin, view, source, sizes)) return *widened;
  if (is_known(source)) source = as_constant(source);

  const auto layout_in_constant = [&] {
    const std::optional<Constant>& constant = value(source).constant;
    return constant ? view.apply(constant->layout) : std::nullopt;
  };
  if (value(source).constant ? !layout_in_constant() : value(source).view_depth == kMostViewsInARow)
    source = add_computation(origin, ops::copy(from), {source}, Preference::RowMajor);
  if (std::optional<ops::Layout> layout = layout_in_constant()) {
    result.constant = value(source).constant;
    result.constant->layout = std::move(*layout);
    return add_value(std::move(result));
  }
  result.view_depth = value(source).view_depth + 1;
  const ValueId id = add_value(std::move(result));
  nodes_.push_back({{std::move(origin)}, std::move(view), {source}, id});
  return id;
}

ValueId Graph::add_recurrence(Origin origin, Recurrence recurrence, std::vector<ValueId> inputs) {
  const ops::TensorType state = value(inputs.front()).tensor_type();
  const Sizes sizes = ops::joined({simplify(recurrence.steps + 1)}, state.sizes());
  if (recurrence.steps == 0 || element_count(state.shape) == 0)
    return add_view(std::move(origin), ops::View::broadcast(state.shape, room_for(sizes)), inputs.front(),
                    sizes);
  for (size_t i = 1 + recurrence.sequences; i < inputs.size(); ++i) {
    if (!is_known(inputs[i])) continue;
    inputs[i] = as_constant(inputs[i]);
    recurrence.step.tensors[i].role = Role::Constant;
  }
  const ValueId id = add_value(value_of(state.type, sizes));
  nodes_.push_back({{std::move(origin)}, std::move(recurrence), std::move(inputs), id, Preference::RowMajor});
  return id;
}

void Graph::name(ValueId id, const std::string& name) {
  if (!values_[id].name.empty()) return;
  values_[id].name = name;
  // Only what it widens is ever stored.
  if (const std::optional<size_t> widening = values_[id].widening)
    this->name(nodes_[*widening].inputs.front(), name + " (narrow)");
}

Array Graph::elements(ValueId id) const {
  const Value& source = value(id);
  if (source.widening)
    return evaluate(*nodes_[*source.widening].computation(), nodes_[*source.widening].inputs);
  if (!source.constant) internal_error("only a constant has elements");
  const auto& [buffer, layout] = *source.constant;
  if (buffer.shape() == source.shape && layout == ops::Layout{0, row_major_strides(source.shape)})
    return buffer;
  return evaluate(copy_of(source), {id});
}

bool Graph::is_quick_to_fold(const Computation& computation, const std::vector<ValueId>& inputs) const {
  if (all_points(computation) <= kMostInterpreted) return true;
  double largest = kMostInterpreted;
  for (const ValueId input : inputs) {
    if (const std::optional<Constant>& constant = value(input).constant)
      largest = std::max(largest, kMostGrowth * static_cast<double>(constant->buffer.size()));
  }
  const auto is_small = [&](const Stage& stage) { return points_of(stage.axes) <= largest; };
  return evaluator_ && std::ranges::all_of(computation.stages, is_small) &&
         all_points(computation) <= kMostPointsForEachElement * largest;
}

Array Graph::evaluate(Computation computation, const std::vector<ValueId>& inputs) const {
  std::vector<Constant> constants;
  std::vector<void*> arguments;
  for (Tensor& tensor : computation.tensors) {
    if (tensor.role != Role::Input && tensor.role != Role::Constant) continue;
    const std::optional<Constant>& constant = value(inputs[arguments.size()]).constant;
    if (!constant) internal_error("only constants can be folded");
    tensor.strides = constants.emplace_back(*constant).layout.strides;
    arguments.push_back(constant->buffer.data<std::byte>() +
                        (constant->layout.offset * size_of(tensor.type)));
  }
  // A constant fills all of its room.
  for (Stage& stage : computation.stages) {
    for (Axis& axis : stage.axes) axis.bound.reset();
  }
  if (evaluator_ && all_points(computation) > kWorthCompiling) return evaluator_(computation, constants);
  const Tensor& output = computation.tensor(computation.stages.back().name());
  Array result(output.type, output.shape);
  arguments.push_back(result.data());
  interpret(computation, arguments);
  return result;
}

ValueId Graph::add_value(Value value) {
  if (value.shape.size() > kMaxDimensions)
    fail("a tensor has {} dimensions, but the limit is {}", value.shape.size(), kMaxDimensions);
  if (element_count(value.shape) == 0) value.constant = dense_constant(Array(value.type, value.shape));
  values_.push_back(std::move(value));
  return values_.size() - 1;
}

}  // namespace lw::graph
