// Rounds the operands of some layers to the formats that the tuner has chosen within a tolerance. A later
// pass moves the scales out of the sum.
//
//   y = MatMul(x, w)  =>  at load: w8 = i8(round(w / sw))
//                         x8 = u8(round(x / sx) + zero)
//                         y = MatMul((x8 - zero) * sx, w8 * sw)

#include "frontend/graph/passes/lower_precision.h"

#include <algorithm>

#include "frontend/graph/rounding.h"
#include "frontend/ops/reduce.h"

namespace lw::graph {
namespace {

using Elements = std::vector<Expr>;
using ops::like;

/// In the form that multiply_in_integers looks for.
Expr scaled(const Expr& integer, int zero, const Expr& step) {
  return Expr::cast(DType::F32, Expr::cast(DType::I32, integer) - constant(DType::I32, zero)) * step;
}

Expr on_grid(const Expr& steps, const Grid& grid) {
  Expr whole = Expr::make(Op::Round, {steps});
  if (grid.zero != 0) whole = whole + like(steps, grid.zero);
  // A conversion saturates only at the ends of its type.
  if (grid.type == DType::I16)
    whole = minimum(maximum(whole, like(steps, grid.least)), like(steps, grid.most));
  return Expr::cast(grid.type, whole);
}

class Rounder {
 public:
  explicit Rounder(Graph& graph) : graph_(graph) {}

  void round(Node& node, const Layer& layer, const LayerFormat& format) {
    replace_input(node, layer.weights, weights_in(node.inputs[layer.weights], layer, format.format));
    if (format.format == Format::F16Weights || format.format == Format::I8Weights) return;
    const ValueId x = node.inputs[layer.activations];
    // Layers that read one tensor mostly round it alike.
    const Format alike = format.format == Format::I7 ? Format::I8 : format.format;
    const auto [entry, is_new] = rounded_.try_emplace({x, alike, layer.has_rows, format.least, format.most});
    if (is_new) entry->second = activations_in(x, layer, format);
    replace_input(node, layer.activations, entry->second);
    node.has_bounded_sums = format.format == Format::I16;
  }

 private:
  void replace_input(Node& node, size_t position, ValueId value) const {
    auto& computation = std::get<Computation>(node.definition);
    computation.tensor(computation.arguments()[position].name).role =
        graph_.value(value).constant ? Role::Constant : Role::Input;
    node.inputs[position] = value;
  }

  ValueId map(const std::vector<ValueId>& inputs, const ops::ElementFunction& function) {
    std::vector<ops::TensorType> types(inputs.size());
    std::ranges::transform(inputs, types.begin(), [&](ValueId id) { return graph_.value(id).tensor_type(); });
    return graph_.add_computation(origin_, ops::elementwise(types, function), inputs);
  }

  ValueId through(DType type, ValueId value) {
    return graph_.add_widening(
        origin_, [](const Elements& e) { return Expr::cast(DType::F32, e[0]); },
        map({value}, [&](const Elements& e) { return Expr::cast(type, e[0]); }));
  }

  ValueId weights_in(ValueId weights, const Layer& layer, Format format) {
    if (format == Format::BF16) return through(DType::BF16, weights);
    if (format == Format::F16Weights) return through(DType::F16, weights);
    auto [integers, scales] = LayerWeights(graph_, weights, layer).rounded(format);
    const ValueId narrow = graph_.add_constant(std::move(integers));
    return graph_.add_widening(origin_, [](const Elements& e) { return scaled(e[0], 0, e[1]); }, narrow,
                               {graph_.add_constant(std::move(scales))});
  }

  ValueId activations_in(ValueId x, const Layer& layer, const LayerFormat& format) {
    if (format.format == Format::BF16) return through(DType::BF16, x);
    const Grid grid = grid_of(format, layer.has_rows);
    if (!layer.has_rows) {
      const ValueId narrow =
          map({x}, [&](const Elements& e) { return on_grid(e[0] * like(e[0], 1 / grid.step), grid); });
      return graph_.add_widening(
          origin_,
          [&](const Elements& e) { return scaled(e[0], grid.zero, constant(DType::F32, grid.step)); },
          narrow);
    }
    // A row of zeros needs a step too, whose inverse must be finite.
    constexpr double kLeastStepOfRow = 1e-37;
    const ValueId magnitudes = map({x}, [](const Elements& e) { return ops::magnitude(e[0]); });
    const ValueId largest = graph_.add_computation(
        origin_, ops::reduce(graph_.value(x).tensor_type(), ops::Statistic::Maximum, {layer.features}, true),
        {magnitudes});
    const ValueId step = map({largest}, [&](const Elements& e) {
      return maximum(e[0] * like(e[0], grid.step), like(e[0], kLeastStepOfRow));
    });
    const ValueId narrow =
        map({x, step}, [&](const Elements& e) { return on_grid(e[0] * (like(e[1], 1) / e[1]), grid); });
    return graph_.add_widening(origin_, [&](const Elements& e) { return scaled(e[0], grid.zero, e[1]); },
                               narrow, {step});
  }

  Graph& graph_;
  const Origin origin_ = origin_of_rounding();
  std::map<std::tuple<ValueId, Format, bool, double, double>, ValueId> rounded_;
};

}  // namespace

std::vector<Node> lower_precision(Graph& graph, std::vector<Node> nodes, const LayerFormats& formats) {
  const std::vector<Layer> layers = find_layers(graph, nodes);
  Rounder rounder(graph);
  std::vector<Node> result;
  for (size_t position = 0; position < nodes.size(); ++position) {
    const auto layer = std::ranges::find(layers, position, &Layer::node);
    const auto format = layer == layers.end() ? formats.end() : formats.find(layer->name);
    const size_t before = graph.nodes().size();
    if (format != formats.end() && format->second.format != Format::F32)
      rounder.round(nodes[position], *layer, format->second);
    std::ranges::copy(std::span(graph.nodes()).subspan(before), std::back_inserter(result));
    result.push_back(std::move(nodes[position]));
  }
  return result;
}

}  // namespace lw::graph
