#include "frontend/ops/recurrent.h"
#include "compiler/ir/simplify.h"
#include "frontend/onnx/matching_sizes.h"
#include "frontend/onnx/node_reader.h"
#include "frontend/onnx/operators/gate_functions.h"
#include "frontend/ops/rearrange.h"

namespace lw::importer {
namespace {

/// One direction of a layer. The products with the inputs are one product over all steps, and only those with
/// the state are left for the loop.
class Direction {
 public:
  Direction(NodeReader& node, ops::Cell cell, int64_t index, int64_t count)
      : node_(node), cell_(std::move(cell)), index_(index), count_(count) {
    const Shape recurrent = node.shape(node.input(2));
    hidden_ = node.integer("hidden_size", recurrent.empty() ? 0 : recurrent.back());
    if (hidden_ < 1) fail("hidden_size must be positive");
    element_count({2 * cell_.gates(), hidden_});
  }

  [[nodiscard]] int64_t hidden() const { return hidden_; }

  /// The states before each step and after the last, in the order in which the steps are taken. `x` is
  /// [steps, batch, width], and `live` says whether each member of the batch has each step.
  graph::ValueId states(graph::ValueId x, std::optional<graph::ValueId> live, graph::ValueId initial) {
    const Shape shape = node_.shape(x);
    const int64_t gates = cell_.gates();
    const graph::ValueId biases = own(3, {2, gates * hidden_});
    const graph::ValueId later_biases = node_.slice(biases, 0, 1, 1);
    const bool is_gated = cell_.kind == ops::Cell::Kind::Gated;
    graph::ValueId first_biases = node_.slice(biases, 0, 0, 1);
    if (!is_gated) first_biases = node_.binary(Op::Add, first_biases, later_biases);
    const graph::ValueId products =
        node_.matmul(x, node_.transpose(own(1, {gates * hidden_, shape[2]}), {1, 0}));

    std::vector<graph::ValueId> inputs{initial, node_.reshape(node_.binary(Op::Add, products, first_biases),
                                                              {shape[0], shape[1], gates, hidden_})};
    if (live) inputs.push_back(*live);
    const size_t sequences = inputs.size() - 1;
    inputs.push_back(node_.reshape(own(2, {gates * hidden_, hidden_}), {gates, hidden_, hidden_}));
    if (is_gated) inputs.push_back(node_.reshape(later_biases, {3, hidden_}));
    if (cell_.has_peepholes) inputs.push_back(own(7, {3, hidden_}));
    for (const graph::ValueId input : inputs) {
      if (input != live) ops::check_same_type(node_.type(x), node_.type(input));
    }
    return node_.recur({ops::recurrent_step(node_.type(initial), cell_), node_.sizes(x).front(), sequences},
                       std::move(inputs));
  }

 private:
  /// Its part of an input, as a matrix; zeros for biases that are not given. Vectors are listed flat.
  graph::ValueId own(size_t position, const Shape& shape) {
    const bool is_matrix = position <= 2;
    if (!is_matrix && !node_.optional_input(position))
      return node_.filled({node_.type(node_.input(0)).type, shape}, 0);
    const graph::ValueId given = node_.input(position);
    const Shape wanted = ops::joined({count_}, is_matrix ? shape : Shape{element_count(shape)});
    node_.require_fixed(given);
    if (node_.shape(given) != wanted)
      fail("input {} has shape {}, not {}", position, shape_text(node_.shape(given)), shape_text(wanted));
    return node_.reshape(node_.slice(given, 0, index_, 1), shape);
  }

  NodeReader& node_;
  ops::Cell cell_;
  int64_t index_;
  int64_t count_;
  int64_t hidden_ = 0;
};

class Layer {
 public:
  Layer(NodeReader& node, ops::Cell::Kind kind)
      : node_(node),
        cell_{.kind = kind, .limit = node.attribute<float>("clip")},
        is_batch_first_(node.flag("layout")) {
    if (node.rank(node.input(0)) != 3) fail("the input must have 3 dimensions");
    x_ = steps_first(node.input(0));
    ops::check_float(node.type(x_));
    cell_.resets_last = kind == ops::Cell::Kind::Gated && node.flag("linear_before_reset");
    cell_.is_coupled = kind == ops::Cell::Kind::Memory && node.flag("input_forget");
    cell_.has_peepholes = kind == ops::Cell::Kind::Memory && node.optional_input(7);
    read_batch();
  }

  graph::ValueId run(const std::vector<std::string>& usual_functions) {
    const std::string_view way = node_.choice("direction", {"forward", "reverse", "bidirectional"});
    const int64_t count = way == "bidirectional" ? 2 : 1;
    const std::vector<GateFunction> functions = read_gate_functions(node_, usual_functions, count);
    const Expr steps = node_.sizes(x_).front();
    const std::optional<graph::ValueId> live = live_steps();

    std::vector<graph::ValueId> hidden;
    std::vector<graph::ValueId> last;
    for (int64_t index = 0; index < count; ++index) {
      cell_.functions =
          ops::part(functions, index * usual_functions.size(), (index + 1) * usual_functions.size());
      Direction own(node_, cell_, index, count);
      const auto in_turn = [&](graph::ValueId value) {
        return way == "reverse" || index == 1
                   ? node_.compute(ops::reverse(node_.type(value), {0}), {value}, graph::Preference::RowMajor)
                   : value;
      };
      const graph::ValueId states = own.states(in_turn(x_), live ? std::optional(in_turn(*live)) : live,
                                               initial_state(index, count, own.hidden()));
      hidden.push_back(in_turn(node_.slice(node_.slice(states, 0, 1, steps), 1, 0, 1)));
      last.push_back(node_.slice(states, 0, steps, 1));
    }

    graph::ValueId all = node_.concatenate(hidden, 1);
    if (live) all = zero_unless(node_.reshape(*live, {node_.shape(x_)[0], 1, node_.shape(x_)[1], 1}), all);
    set_last_states(node_.concatenate(last, 0));
    return is_batch_first_ ? node_.transpose(all, {2, 0, 1, 3}) : all;
  }

 private:
  graph::ValueId steps_first(graph::ValueId value) {
    return is_batch_first_ ? node_.transpose(value, {1, 0, 2}) : value;
  }

  graph::ValueId zero_unless(graph::ValueId condition, graph::ValueId value) {
    return node_.elementwise({condition, value},
                             [](const Elements& e) { return select(e[0], e[1], ops::like(e[1], 0)); });
  }

  /// Reads the inputs that have something for each member of the batch.
  void read_batch() {
    constexpr size_t kFirstState = 5;
    std::vector<DimensionOf> batch{{&x_, 1}};
    lengths_ = node_.optional_input(4);
    cell_.is_masked = lengths_.has_value();
    if (lengths_ && node_.rank(*lengths_) > 0) batch.push_back({&*lengths_, 0});
    initial_.resize(cell_.states());
    for (size_t i = 0; i < initial_.size(); ++i) {
      const std::optional<graph::ValueId> given = node_.optional_input(kFirstState + i);
      if (!given) continue;
      if (node_.rank(*given) != 3)
        fail("input {} has the wrong shape, {}", kFirstState + i, shape_text(node_.shape(*given)));
      batch.push_back({&initial_[i].emplace(steps_first(*given)), 1});
    }
    agree(node_, batch);
  }

  /// For each step and member of the batch, whether the sequence has that step; nothing if all have.
  std::optional<graph::ValueId> live_steps() {
    if (!lengths_) return std::nullopt;
    const Expr steps = node_.sizes(x_).front();
    return node_.elementwise({node_.count_up(steps, 0, 2), node_.reshape(*lengths_, {node_.shape(x_)[1]})},
                             [&](const Elements& x) {
                               return x[0] < check_index(Expr::cast(DType::I64, x[1]), simplify(steps + 1));
                             });
  }

  /// [states, batch, hidden]
  graph::ValueId initial_state(int64_t direction, int64_t count, int64_t hidden) {
    const ops::TensorType all = ops::TensorType::of(node_.type(x_).type, {count, node_.sizes(x_)[1], hidden});
    std::vector<graph::ValueId> parts;
    for (const std::optional<graph::ValueId>& given : initial_) {
      if (given && node_.sizes(*given) != all.sizes())
        fail("an initial state has the wrong shape, {}", shape_text(node_.shape(*given)));
      parts.push_back(node_.slice(given ? *given : node_.filled(all, 0), 0, direction, 1));
    }
    return node_.concatenate(parts, 0);
  }

  /// From [directions, states, batch, hidden].
  void set_last_states(graph::ValueId last) {
    const Shape shape = node_.shape(last);
    for (int64_t i = 0; i < cell_.states(); ++i) {
      if (!node_.wants_output(i + 1)) continue;
      graph::ValueId state = node_.reshape(node_.slice(last, 1, i, 1), {shape[0], shape[2], shape[3]});
      // A sequence of no steps ends in zeros, as in ONNX Runtime.
      if (lengths_)
        state = zero_unless(node_.cast(node_.reshape(*lengths_, {shape[2], 1}), DType::Bool), state);
      node_.set_output(i + 1, steps_first(state));
    }
  }

  NodeReader& node_;
  ops::Cell cell_;
  bool is_batch_first_;
  graph::ValueId x_;
  std::optional<graph::ValueId> lengths_;
  std::vector<std::optional<graph::ValueId>> initial_;
};

Import layer(ops::Cell::Kind kind, std::vector<std::string> functions) {
  return
      [kind, functions = std::move(functions)](NodeReader& node) { return Layer(node, kind).run(functions); };
}

}  // namespace

std::vector<Operator> recurrent_operators() {
  using enum ops::Cell::Kind;
  return {
      {"GRU", 7, layer(Gated, {"Sigmoid", "Tanh"})},
      {"LSTM", 7, layer(Memory, {"Sigmoid", "Tanh", "Tanh"})},
      {"RNN", 7, layer(Plain, {"Tanh"})},
  };
}

}  // namespace lw::importer
