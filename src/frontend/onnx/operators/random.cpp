#include "frontend/ops/random.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/ops/scan.h"

namespace lw::importer {
namespace {

/// The last input, which `expand_nodes` has added.
graph::ValueId key_of(NodeReader& node) { return node.all_inputs().back(); }

DType result_type(NodeReader& node, DType otherwise) {
  const std::optional<int64_t> code = node.attribute<int64_t>("dtype");
  return code ? element_type(*code) : otherwise;
}

ops::TensorType stated_tensor(NodeReader& node) {
  return {result_type(node, DType::F32), node.required<Shape>("shape")};
}

ops::TensorType tensor_like_input(NodeReader& node) {
  const ops::TensorType like = node.type(node.input(0));
  return {result_type(node, like.type), like.shape, like.open};
}

graph::ValueId uniform_shares(NodeReader& node, const Sizes& sizes) {
  return node.compute(ops::uniform_noise(sizes), {key_of(node)});
}

Import uniform(ops::TensorType (*result)(NodeReader&)) {
  return [result](NodeReader& node) {
    const ops::TensorType tensor = result(node);
    ops::check_float(tensor);
    const double low = node.real("low", 0);
    const double high = node.real("high", 1);
    return node.map(uniform_shares(node, tensor.sizes()), [&](const Expr& share) {
      const Expr value =
          Expr::cast(tensor.type, share * ops::like(share, high - low) + ops::like(share, low));
      // Rounding may reach the upper end, which is left out.
      return select(equal(value, ops::like(value, high)), ops::like(value, low), value);
    });
  };
}

Import normal(ops::TensorType (*result)(NodeReader&)) {
  return [result](NodeReader& node) {
    const ops::TensorType tensor = result(node);
    ops::check_float(tensor);
    const double mean = node.real("mean", 0);
    const double scale = node.real("scale", 1);
    const graph::ValueId noise =
        node.compute(ops::normal_noise(tensor.sizes(), tensor.type == DType::F64 ? DType::F64 : DType::F32),
                     {key_of(node)});
    return node.map(noise, [&](const Expr& x) {
      return Expr::cast(tensor.type, x * ops::like(x, scale) + ops::like(x, mean));
    });
  };
}

graph::ValueId import_bernoulli(NodeReader& node) {
  const ops::TensorType tensor = tensor_like_input(node);
  return node.elementwise({uniform_shares(node, tensor.sizes()), node.input(0)}, [&](const Elements& x) {
    return Expr::cast(tensor.type, x[0] < Expr::cast(DType::F64, x[1]));
  });
}

/// A sample's class is the number of classes whose running share of the total it reaches.
graph::ValueId import_multinomial(NodeReader& node) {
  const graph::ValueId scores = node.cast(node.input(0), DType::F64);
  if (node.rank(scores) != 2 || !node.decide(node.sizes(scores)[1] >= 1))
    fail("the input must be [batch, classes], not of shape {}", shape_text(node.shape(scores)));
  const Shape shape = node.shape(scores);
  const graph::ValueId weights =
      node.elementwise({scores, node.reduce(scores, ops::Statistic::Maximum, {1})},
                       [](const Elements& x) { return Expr::make(Op::Exp, {x[0] - x[1]}); });
  const graph::ValueId sums = node.reshape(
      node.compute(ops::running(node.type(weights), 1, std::plus()), {weights}), {shape[0], 1, shape[1]});
  const graph::ValueId shares =
      uniform_shares(node, {node.sizes(scores)[0], node.integer("sample_size", 1), 1});
  const DType type = result_type(node, DType::I32);
  const graph::ValueId passed =
      node.elementwise({sums, shares, node.reduce(sums, ops::Statistic::Maximum, {2})},
                       [&](const Elements& x) { return Expr::cast(type, x[0] <= x[1] * x[2]); });
  return node.reduce(passed, ops::Statistic::Sum, {2}, false);
}

}  // namespace

std::vector<Operator> random_operators() {
  return {
      {"Bernoulli", 15, import_bernoulli},
      {"Multinomial", 7, import_multinomial},
      {"RandomNormal", 1, normal(stated_tensor)},
      {.name = "RandomNormalLike", .since = 1, .import = normal(tensor_like_input), .unread_inputs = {0}},
      {"RandomUniform", 1, uniform(stated_tensor)},
      {.name = "RandomUniformLike", .since = 1, .import = uniform(tensor_like_input), .unread_inputs = {0}},
  };
}

}  // namespace lw::importer
