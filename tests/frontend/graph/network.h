#pragma once

#include <gmock/gmock.h>

#include <random>
#include <span>
#include <string>

#include "frontend/graph/interpret_plan.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/matmul.h"
#include "frontend/ops/rearrange.h"
#include "frontend/ops/reduce.h"
#include "frontend/ops/window.h"

namespace lw {

/// Builds a graph of seeded f32 values, and checks that its optimised plan computes what the plain one does.
class Network : public testing::Test {
 protected:
  graph::ValueId input(const Shape& shape) {
    inputs_.push_back(noise(shape));
    return graph_.add_input("", {DType::F32, shape});
  }
  graph::ValueId weight(const Shape& shape) { return graph_.add_constant(noise(shape)); }

  graph::ValueId binary(const std::string& name, Op op, graph::ValueId a, graph::ValueId b) {
    const auto function = [op](const std::vector<Expr>& x) { return Expr::make(op, x); };
    return compute(name, ops::elementwise({type(a), type(b)}, function), {a, b});
  }
  graph::ValueId add(graph::ValueId a, graph::ValueId b) { return binary("Add", Op::Add, a, b); }
  graph::ValueId mul(graph::ValueId a, graph::ValueId b) { return binary("Mul", Op::Mul, a, b); }
  graph::ValueId unary(const std::string& name, Op op, graph::ValueId a) {
    const auto function = [op](const std::vector<Expr>& x) { return Expr::make(op, x); };
    return compute(name, ops::elementwise({type(a)}, function), {a});
  }
  graph::ValueId tanh(graph::ValueId a) { return unary("Tanh", Op::Tanh, a); }
  graph::ValueId mean(graph::ValueId a, const ops::Dimensions& over) {
    return compute("Mean", ops::reduce(type(a), ops::Statistic::Mean, over, true), {a});
  }
  graph::ValueId matmul(graph::ValueId a, graph::ValueId b) {
    return compute("MatMul", ops::matmul(type(a), type(b)), {a, b}, graph::Preference::RowMajor);
  }
  /// 3 x 3, padded, with a bias and as many channels out as in.
  graph::ValueId conv(graph::ValueId image) {
    return conv(image, type(image).shape[1], {.size = 3, .pad_before = 1, .pad_after = 1});
  }
  /// Square, with a bias.
  graph::ValueId conv(graph::ValueId image, int64_t filters, const ops::Slide& slide = {.size = 1}) {
    const graph::ValueId w = weight({filters, type(image).shape[1], slide.size, slide.size});
    const graph::ValueId b = weight({filters});
    const ops::Window window(2, slide);
    return compute("Conv", ops::convolution(type(image), type(w), type(b), window, 1), {image, w, b},
                   graph::Preference::ChannelsLast);
  }
  /// Counts its padding.
  graph::ValueId average_pool(graph::ValueId image, const ops::Slide& slide) {
    return compute("AveragePool", ops::average_pool(type(image), ops::Window(2, slide), true), {image},
                   graph::Preference::ChannelsLast);
  }
  graph::ValueId max_pool(graph::ValueId image, const ops::Slide& slide) {
    return compute("MaxPool", ops::max_pool(type(image), ops::Window(2, slide)), {image},
                   graph::Preference::ChannelsLast);
  }
  graph::ValueId concat(const std::vector<graph::ValueId>& parts, size_t dimension = 1) {
    std::vector<ops::TensorType> types;
    types.reserve(parts.size());
    for (const graph::ValueId part : parts) types.push_back(type(part));
    return compute("Concat", ops::concatenate(types, dimension), parts);
  }
  graph::ValueId reshape(graph::ValueId a, const Shape& shape) {
    return graph_.add_view({}, ops::View::reshape(type(a).shape, shape), a);
  }
  graph::ValueId transpose(graph::ValueId a, const std::vector<size_t>& order) {
    return graph_.add_view({}, ops::View::transpose(type(a).shape, order), a);
  }

  /// The optimised plan, once it has been checked.
  graph::Plan plan_for(const std::vector<graph::ValueId>& outputs) {
    for (const graph::ValueId output : outputs) graph_.add_output(output);
    graph::Plan plan = graph::make_plan(graph_);
    const std::vector<Array> expected =
        interpret_plan(graph_, graph::make_plan(graph_, graph::PlanMode::Plain), inputs_);
    const std::vector<Array> actual = interpret_plan(graph_, plan, inputs_);
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_THAT(numbers(actual[i]), testing::Pointwise(testing::FloatNear(1e-4F), numbers(expected[i])));
    }
    return plan;
  }

  /// The operators of each call: "Conv+Add".
  static std::vector<std::string> calls_of(const graph::Plan& plan) {
    std::vector<std::string> names;
    for (const graph::Call& call : plan.calls) {
      const std::string& name = plan.tasks[call.task].name;
      const std::string unnumbered = name.substr(0, name.find(" ("));
      names.push_back(unnumbered.substr(0, unnumbered.rfind(' ')));
    }
    return names;
  }
  static const Computation& computation_of(const graph::Plan& plan, size_t call) {
    return plan.tasks[plan.calls.at(call).task].task.variants.front();
  }
  static std::vector<float> numbers(const Array& array) {
    return {array.data<float>(), array.data<float>() + array.size()};
  }

  graph::Graph& graph() { return graph_; }

 private:
  [[nodiscard]] ops::TensorType type(graph::ValueId value) const {
    return {DType::F32, graph_.value(value).shape};
  }

  graph::ValueId compute(const std::string& op, Computation computation,
                         const std::vector<graph::ValueId>& inputs,
                         graph::Preference preference = graph::Preference::LikeInput) {
    const std::string name = op + std::to_string(graph_.nodes().size());
    const graph::ValueId result =
        graph_.add_computation({op, name}, std::move(computation), inputs, preference);
    graph_.name(result, name + "_out");
    return result;
  }

  Array noise(const Shape& shape) {
    Array array(DType::F32, shape);
    std::uniform_real_distribution<float> distribution(-1, 1);
    for (float& element : std::span(array.data<float>(), static_cast<size_t>(array.size())))
      element = distribution(random_);
    return array;
  }

  graph::Graph graph_;
  std::vector<Array> inputs_;
  std::mt19937 random_{1};
};

}  // namespace lw
