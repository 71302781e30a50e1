#include <algorithm>

#include "frontend/onnx/node_reader.h"
#include "frontend/onnx/operators/gate_functions.h"

// A recurrence is written out step by step. The steps are equal tasks, so they share their code and their
// packed weights, and the products with the inputs are one product over all steps.

namespace lw::importer {
namespace {

constexpr int64_t kMostSteps = 16384;

/// Each is [1, 1, batch, hidden], as it lies in the result: the hidden state, and in an LSTM the cell's.
using State = std::vector<graph::ValueId>;

/// One direction's parameters.
class Direction {
 public:
  Direction(NodeReader& node, int64_t index, int64_t count, int64_t gates,
            std::vector<GateFunction> functions)
      : node_(node),
        index_(index),
        count_(count),
        gates_(gates),
        functions_(std::move(functions)),
        limit_(node.attribute<float>("clip")) {
    const Shape recurrent = node.shape(node.input(2));
    hidden_ = node.integer("hidden_size", recurrent.empty() ? 0 : recurrent.back());
    if (hidden_ < 1) fail("hidden_size must be positive");
    element_count({2 * gates, hidden_});
  }

  [[nodiscard]] NodeReader& node() const { return node_; }
  [[nodiscard]] int64_t hidden() const { return hidden_; }

  /// Its part of an input; zeros if that is not given.
  [[nodiscard]] graph::ValueId own(size_t position, const Shape& shape) const {
    const std::optional<graph::ValueId> given = node_.optional_input(position);
    if (!given) return node_.filled({node_.type(node_.input(0)).type, shape}, 0);
    if (node_.shape(*given) != ops::joined({count_}, shape))
      fail("input {} has shape {}, not {}", position, shape_text(node_.shape(*given)),
           shape_text(ops::joined({count_}, shape)));
    return node_.reshape(node_.slice(*given, 0, index_, 1), shape);
  }

  /// The matrix in input 1 or 2, which takes `width` elements to all gates.
  [[nodiscard]] graph::ValueId weights(size_t position, int64_t width) const {
    node_.input(position);
    return node_.transpose(own(position, {gates_ * hidden_, width}), {1, 0});
  }

  /// The biases that go with the input's weights, or with the state's.
  [[nodiscard]] graph::ValueId biases(bool recurrent) const {
    return gate(own(3, {2 * gates_ * hidden_}), recurrent ? gates_ : 0, gates_);
  }

  /// The columns of some gates.
  [[nodiscard]] graph::ValueId gate(graph::ValueId all, int64_t first, int64_t count = 1) const {
    return node_.slice(all, node_.rank(all) - 1, first * hidden_, count * hidden_);
  }

  [[nodiscard]] Expr function(size_t which, const Expr& x) const { return functions_[which](x); }
  [[nodiscard]] Expr activate(size_t which, const Expr& x) const {
    return function(which, limit_ ? minimum(maximum(x, ops::like(x, -*limit_)), ops::like(x, *limit_)) : x);
  }

 private:
  NodeReader& node_;
  int64_t index_;
  int64_t count_;
  int64_t gates_;
  std::vector<GateFunction> functions_;
  std::optional<float> limit_;
  int64_t hidden_ = 0;
};

struct Cell {
  /// What is added to the products with the inputs.
  graph::ValueId biases;
  /// The next state, given those sums for one step.
  std::function<State(graph::ValueId inputs, const State&)> step;
};

Cell plain_cell(const Direction& own) {
  NodeReader& node = own.node();
  const graph::ValueId weights = own.weights(2, own.hidden());
  return {node.binary(Op::Add, own.biases(false), own.biases(true)),
          [&own, &node, weights](graph::ValueId inputs, const State& state) {
            return State{node.elementwise({node.matmul(state[0], weights), inputs},
                                          [&](const Elements& x) { return own.activate(0, x[0] + x[1]); })};
          }};
}

/// The gates are update, reset and candidate.
Cell gated_cell(const Direction& own) {
  NodeReader& node = own.node();
  const graph::ValueId weights = own.weights(2, own.hidden());
  const graph::ValueId biases = own.biases(true);
  const bool resets_last = node.flag("linear_before_reset");
  const auto step = [&own, &node, weights, biases, resets_last](graph::ValueId inputs, const State& state) {
    const auto sums = [&](graph::ValueId hidden, int64_t first, int64_t count) {
      return node.binary(Op::Add, node.matmul(hidden, own.gate(weights, first, count)),
                         own.gate(biases, first, count));
    };
    const graph::ValueId early = sums(state[0], 0, resets_last ? 3 : 2);
    const auto gated = [&](int64_t gate, graph::ValueId value) {
      return node.elementwise({own.gate(early, gate), own.gate(inputs, gate), value},
                              [&](const Elements& x) { return own.activate(0, x[0] + x[1]) * x[2]; });
    };
    const graph::ValueId recalled =
        resets_last ? gated(1, own.gate(early, 2)) : sums(gated(1, state[0]), 2, 1);
    return State{
        node.elementwise({recalled, own.gate(inputs, 2), own.gate(early, 0), own.gate(inputs, 0), state[0]},
                         [&](const Elements& x) {
                           const Expr kept = own.activate(0, x[2] + x[3]);
                           return (ops::like(kept, 1) - kept) * own.activate(1, x[0] + x[1]) + kept * x[4];
                         })};
  };
  return {own.biases(false), step};
}

/// The gates are input, output, forget and candidate. The first three may peep at the cell's state.
Cell memory_cell(const Direction& own) {
  NodeReader& node = own.node();
  const graph::ValueId weights = own.weights(2, own.hidden());
  const graph::ValueId peepholes = own.own(7, {3 * own.hidden()});
  const bool peeps = node.optional_input(7).has_value();
  const bool is_coupled = node.flag("input_forget");
  const auto step = [&own, &node, weights, peepholes, peeps, is_coupled](graph::ValueId inputs,
                                                                         const State& state) {
    const graph::ValueId sums = node.binary(Op::Add, node.matmul(state[0], weights), inputs);
    const auto opening = [&](const Expr& sum, const Expr& peephole, const Expr& cell) {
      return own.activate(0, peeps ? sum + peephole * cell : sum);
    };
    const graph::ValueId cell = node.elementwise(
        {state[1], own.gate(sums, 0), own.gate(peepholes, 0), own.gate(sums, 2), own.gate(peepholes, 2),
         own.gate(sums, 3)},
        [&](const Elements& x) {
          const Expr admitted = opening(x[1], x[2], x[0]);
          const Expr kept = is_coupled ? ops::like(admitted, 1) - admitted : opening(x[3], x[4], x[0]);
          return kept * x[0] + admitted * own.activate(1, x[5]);
        });
    const graph::ValueId hidden = node.elementwise(
        {cell, own.gate(sums, 1), own.gate(peepholes, 1)},
        [&](const Elements& x) { return opening(x[1], x[2], x[0]) * own.function(2, x[0]); });
    return State{hidden, cell};
  };
  return {node.binary(Op::Add, own.biases(false), own.biases(true)), step};
}

struct Kind {
  int64_t gates;
  size_t states;
  std::vector<std::string> functions;
  Cell (*cell)(const Direction&);
};

/// In runs, since a computation with thousands of operands is slow to build.
graph::ValueId join_steps(NodeReader& node, const std::vector<graph::ValueId>& steps) {
  constexpr size_t kRun = 128;
  std::vector<graph::ValueId> runs;
  for (size_t first = 0; first < steps.size(); first += kRun)
    runs.push_back(node.concatenate(ops::part(steps, first, std::min(first + kRun, steps.size())), 0));
  return node.concatenate(runs, 0);
}

/// For each step and member of the batch, whether the sequence has that step; nothing if all have.
std::optional<graph::ValueId> read_live_steps(NodeReader& node, int64_t steps, int64_t batch) {
  const std::optional<graph::ValueId> lengths = node.optional_input(4);
  if (!lengths) return std::nullopt;
  return node.elementwise(
      {node.count_up(steps, 0, 4), node.reshape(*lengths, {batch, 1})},
      [&](const Elements& x) { return x[0] < check_index(Expr::cast(DType::I64, x[1]), steps + 1); });
}

/// Runs over `x`, which is [steps, batch, width], and leaves `state` as it ends. Gives every hidden state.
graph::ValueId unroll(const Direction& own, const Cell& cell, graph::ValueId x, bool backwards,
                      State& state) {
  NodeReader& node = own.node();
  const Shape shape = node.shape(x);
  const graph::ValueId products = node.binary(Op::Add, node.matmul(x, own.weights(1, shape[2])), cell.biases);
  const graph::ValueId inputs = node.reshape(products, {shape[0], 1, shape[1], node.shape(products).back()});
  const std::optional<graph::ValueId> live = read_live_steps(node, shape[0], shape[1]);
  const auto where = [&](graph::ValueId condition, graph::ValueId then, graph::ValueId otherwise) {
    return node.elementwise({condition, then, otherwise},
                            [](const Elements& e) { return select(e[0], e[1], e[2]); });
  };
  std::vector<graph::ValueId> hidden(shape[0]);
  for (int64_t turn = 0; turn < shape[0]; ++turn) {
    const int64_t step = backwards ? shape[0] - 1 - turn : turn;
    const State next = cell.step(node.slice(inputs, 0, step, 1), state);
    for (size_t i = 0; i < state.size(); ++i)
      state[i] = live ? where(node.slice(*live, 0, step, 1), next[i], state[i]) : next[i];
    hidden[step] = state.front();
  }
  const ops::TensorType all{node.type(x).type, {shape[0], 1, shape[1], own.hidden()}};
  if (hidden.empty()) return node.filled(all, 0);
  // A sequence of no steps ends in zeros, as in ONNX Runtime.
  for (size_t i = 0; live && i < state.size(); ++i)
    state[i] = where(node.slice(*live, 0, 0, 1), state[i], node.filled(node.type(state[i]), 0));
  return live ? where(*live, join_steps(node, hidden), node.filled(all, 0)) : join_steps(node, hidden);
}

/// One direction's part of an input that is [directions, batch, hidden] or, `batch_first`, the first two
/// swapped.
graph::ValueId initial_state(NodeReader& node, size_t position, int64_t direction, const Shape& all,
                             bool batch_first) {
  const std::optional<graph::ValueId> given = node.optional_input(position);
  graph::ValueId states = given ? *given : node.filled({node.type(node.input(0)).type, all}, 0);
  if (given && batch_first) states = node.transpose(states, {1, 0, 2});
  if (node.shape(states) != all)
    fail("input {} has the wrong shape, {}", position, shape_text(node.shape(node.input(position))));
  return node.reshape(node.slice(states, 0, direction, 1), {1, 1, all[1], all[2]});
}

graph::ValueId import_recurrence(NodeReader& node, const Kind& kind) {
  constexpr size_t kFirstState = 5;
  const bool batch_first = node.flag("layout");
  if (node.rank(node.input(0)) != 3) fail("the input must have 3 dimensions");
  const graph::ValueId x = batch_first ? node.transpose(node.input(0), {1, 0, 2}) : node.input(0);
  ops::check_float(node.type(x));
  if (node.shape(x)[0] > kMostSteps)
    fail("it has {} steps, but the limit is {}", node.shape(x)[0], kMostSteps);
  const std::string_view way = node.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t count = way == "bidirectional" ? 2 : 1;
  const std::vector<GateFunction> functions = read_gate_functions(node, kind.functions, count);

  std::vector<graph::ValueId> hidden;
  std::vector<std::vector<graph::ValueId>> last(kind.states);
  for (int64_t index = 0; index < count; ++index) {
    const size_t first = index * kind.functions.size();
    const Direction own(node, index, count, kind.gates,
                        ops::part(functions, first, first + kind.functions.size()));
    State state;
    while (state.size() < kind.states)
      state.push_back(initial_state(node, kFirstState + state.size(), index,
                                    {count, node.shape(x)[1], own.hidden()}, batch_first));
    hidden.push_back(unroll(own, kind.cell(own), x, way == "reverse" || index == 1, state));
    for (size_t i = 0; i < kind.states; ++i)
      last[i].push_back(node.reshape(state[i], ops::part(node.shape(state[i]), 1, 4)));
  }
  for (size_t i = 0; i < kind.states; ++i) {
    if (!node.wants_output(i + 1)) continue;
    const graph::ValueId states = node.concatenate(last[i], 0);
    node.set_output(i + 1, batch_first ? node.transpose(states, {1, 0, 2}) : states);
  }
  const graph::ValueId all = node.concatenate(hidden, 1);
  return batch_first ? node.transpose(all, {2, 0, 1, 3}) : all;
}

Import recurrence(Kind kind) {
  return [kind = std::move(kind)](NodeReader& node) { return import_recurrence(node, kind); };
}

}  // namespace

std::vector<Operator> recurrent_operators() {
  return {
      {"GRU", 7, recurrence({3, 1, {"Sigmoid", "Tanh"}, gated_cell})},
      {"LSTM", 7, recurrence({4, 2, {"Sigmoid", "Tanh", "Tanh"}, memory_cell})},
      {"RNN", 7, recurrence({1, 1, {"Tanh"}, plain_cell})},
  };
}

}  // namespace lw::importer
