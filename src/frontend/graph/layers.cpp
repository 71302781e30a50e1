#include "frontend/graph/layers.h"

#include <algorithm>

#include "compiler/ir/contraction.h"
#include "compiler/ir/traverse.h"

namespace lw::graph {
namespace {

/// A smaller product takes too little time to be worth any error.
constexpr int64_t kFewestWeights = 256;

/// The load that a padding stage makes, or the load itself.
Expr behind_padding(const Computation& computation, const Expr& load) {
  const Stage* stage = computation.producer(load.name());
  if (stage == nullptr || stage->reduction) return load;
  const Expr& value = stage->values.front();
  return value.op() == Op::Select && value.arg(1).is_load() ? value.arg(1) : load;
}

bool are_float_weights(const Graph& graph, ValueId id) {
  const Value& value = graph.value(id);
  const ValueId stored = value.widening ? graph.nodes()[*value.widening].inputs.front() : id;
  return graph.is_known(id) && value.open.empty() && is_float(graph.value(stored).type) &&
         element_count(value.shape) >= kFewestWeights;
}

std::optional<Layer> as_layer(const Graph& graph, const Node& node, const Stage& sum, size_t side) {
  const Computation& computation = *node.computation();
  const std::vector<Tensor> arguments = computation.arguments();
  const auto position_of = [&](const Expr& load) {
    return static_cast<size_t>(std::ranges::find(arguments, load.name(), &Tensor::name) - arguments.begin());
  };
  const Expr& weight = sum.values.front().arg(side);
  const Expr& activation = sum.values.front().arg(1 - side);
  Layer layer{.activations = position_of(behind_padding(computation, activation)),
              .weights = position_of(weight)};
  if (std::max(layer.activations, layer.weights) >= node.inputs.size() ||
      !are_float_weights(graph, node.inputs[layer.weights]) ||
      graph.is_known(node.inputs[layer.activations]) ||
      activation.args().size() != arguments[layer.activations].shape.size() || activation.args().empty())
    return std::nullopt;

  const std::vector<Axis>& depth = reduction_of(sum).axes;
  const auto is_summed = [&](const Expr& index) {
    return std::ranges::any_of(depth, [&](const Axis& axis) { return mentions(index, axis.name); });
  };
  const std::vector<Expr>& indices = weight.args();
  const auto first = std::ranges::find_if_not(indices, is_summed);
  const auto end = std::find_if(first, indices.end(), is_summed);
  const Shape& shape = arguments[layer.weights].shape;
  for (auto rest = end; rest != indices.end(); ++rest) {
    if (!is_summed(*rest) && shape[rest - indices.begin()] > 1) return std::nullopt;
  }
  layer.first_channel = first - indices.begin();
  layer.end_channel = end - indices.begin();
  layer.has_rows = depth.size() == 1 && computation.producer(activation.name()) == nullptr &&
                   activation.args().back() == depth.front().var();
  layer.features =
      layer.has_rows ? activation.args().size() - 1 : std::min<size_t>(activation.args().size() - 1, 1);
  layer.reuse = points_of(sum.all_axes()) / static_cast<double>(element_count(shape));
  return layer;
}

}  // namespace

std::vector<Layer> find_layers(const Graph& graph, const std::vector<Node>& nodes) {
  std::vector<Layer> layers;
  std::map<std::string, int> uses;
  for (size_t position = 0; position < nodes.size(); ++position) {
    const Node& node = nodes[position];
    if (node.computation() == nullptr) continue;
    const std::vector<Stage>& stages = node.computation()->stages;
    const auto sum = std::ranges::find_if(stages, is_bilinear);
    if (sum == stages.end() || sum->values.front().type() != DType::F32) continue;
    std::optional<Layer> layer = as_layer(graph, node, *sum, 1);
    if (!layer) layer = as_layer(graph, node, *sum, 0);
    if (!layer) continue;
    const std::string& name = node.origins.front().name;
    const int use = ++uses[name];
    layer->name = use == 1 ? name : fmt::format("{} ({})", name, use);
    layer->node = position;
    layers.push_back(std::move(*layer));
  }
  return layers;
}

}  // namespace lw::graph
