#include "frontend/onnx/node_reader.h"
#include "frontend/ops/gather.h"
#include "frontend/ops/normalize.h"

namespace lw::importer {
namespace {

/// `logarithms` is [batch, classes, ...]. The targets and the classes' weights are inputs 1 and 2.
graph::ValueId negative_likelihood(NodeReader& node, graph::ValueId logarithms) {
  const ops::TensorType scores = node.type(logarithms);
  const graph::ValueId targets = node.cast(node.input(1), DType::I64);
  const size_t rank = scores.shape.size();
  if (rank >= 2 && is_open(scores.size(1))) fail("the number of classes is open");
  if (rank < 2 || scores.shape[1] == 0 ||
      node.shape(targets) != ops::joined({scores.shape[0]}, ops::part(scores.shape, 2, rank)))
    fail("targets of shape {} do not fit scores of {}", shape_text(node.shape(targets)),
         shape_text(scores.shape));
  const std::optional<int64_t> ignored = node.attribute<int64_t>("ignore_index");
  const auto unless_ignored = [&](const Expr& target, const Expr& value) {
    return ignored ? select(equal(target, *ignored), ops::like(value, 0), value) : value;
  };
  const graph::ValueId classes = node.map(targets, [&](const Expr& target) {
    return check_index(unless_ignored(target, target), scores.shape[1]);
  });
  const graph::ValueId column = node.reshape(classes, ops::replaced(scores.shape, 1, 1));
  const graph::ValueId picked =
      node.reshape(node.compute(ops::gather_elements(scores, node.type(column), 1), {logarithms, column}),
                   node.shape(targets));

  graph::ValueId weights = node.filled({scores.type, {}}, 1);
  if (const std::optional<graph::ValueId> given = node.optional_input(2)) {
    if (node.shape(*given) != Shape{scores.shape[1]})
      fail("the weights have shape {}, not [{}]", shape_text(node.shape(*given)), scores.shape[1]);
    weights = node.compute(ops::gather(node.type(*given), node.type(classes), 0), {*given, classes});
  }
  const graph::ValueId losses = node.elementwise(
      {targets, picked, weights}, [&](const Elements& x) { return unless_ignored(x[0], -x[1] * x[2]); });
  const std::string_view reduction = node.choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none") return losses;
  const auto total = [&](graph::ValueId value) {
    return node.reduce(value, ops::Statistic::Sum, ops::dimensions(0, rank - 1), false);
  };
  if (reduction == "sum") return total(losses);
  weights =
      node.elementwise({targets, weights}, [&](const Elements& x) { return unless_ignored(x[0], x[1]); });
  return node.binary(Op::Div, total(losses), total(weights));
}

graph::ValueId import_likelihood_loss(NodeReader& node) { return negative_likelihood(node, node.input(0)); }

graph::ValueId import_cross_entropy_loss(NodeReader& node) {
  const graph::ValueId scores = node.input(0);
  const graph::ValueId logarithms =
      node.compute(ops::log_softmax(node.type(scores), {dimension_of(1, node.rank(scores))}), {scores});
  if (node.wants_output(1)) node.set_output(1, logarithms);
  return negative_likelihood(node, logarithms);
}

}  // namespace

std::vector<Operator> loss_operators() {
  return {{"NegativeLogLikelihoodLoss", 12, import_likelihood_loss},
          {"SoftmaxCrossEntropyLoss", 12, import_cross_entropy_loss}};
}

}  // namespace lw::importer
