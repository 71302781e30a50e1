#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frontend/ops/build.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/view.h"

namespace lw::graph {

/// A position in `Graph::values()`.
using ValueId = size_t;

inline constexpr size_t kMaxDimensions = 32;

/// Elements known at load time: a weight, a folded result, or a view of either.
struct Constant {
  Array buffer;
  ops::Layout layout;
};

/// Runs a large computation of constants, which has their strides, faster than the interpreter would.
using ConstantEvaluator = std::function<Array(const Computation&, const std::vector<Constant>&)>;

/// A tensor that flows between nodes. It has a logical shape, and no layout until the graph is planned.
struct Value {
  /// The model's name for it; empty for one that the model does not know.
  std::string name;
  DType type;
  Shape shape;
  /// Every value without elements is constant.
  std::optional<Constant> constant;
  /// As in TensorType.
  Sizes open;
  /// If it is small and depends on open sizes alone, its elements in row-major order.
  std::vector<Expr> formulas;
  /// How many views in a row lead to it.
  int view_depth = 0;
  /// If a widening defines it: the position of that among `Graph::nodes()`.
  std::optional<size_t> widening;

  [[nodiscard]] ops::TensorType tensor_type() const { return {type, shape, open}; }
};

/// What a node stands for in the model.
struct Origin {
  /// "Conv"
  std::string op;
  std::string name;

  friend bool operator==(const Origin&, const Origin&) = default;
};

/// How a node would like its result laid out.
enum class Preference : std::uint8_t { RowMajor, ChannelsLast, LikeInput };

/// A concatenation that computes nothing, since its inputs are written side by side.
struct InPlaceConcat {
  size_t dimension;
  /// Whether it is what puts them there. Otherwise they are a run of the inputs of a longer one.
  bool owns_buffer;
};

/// Puts its second input, the rows, into the memory of its first, and gives all of that memory. The rows go
/// along one dimension from `start` on. A third input adds a start for each position of the first dimension.
struct InPlaceUpdate {
  size_t dimension;
  Expr start;
  /// Whether the rows go after the first input's end, and so leave it as it was.
  bool appends;
};

/// A value that a run is given, and what the run makes of it.
struct State {
  ValueId before;
  ValueId after;
};

/// A loop over the steps of a sequence. The node's first input is the state before any step, and its result
/// has that state and then the one after each step.
struct Recurrence {
  /// Its arguments are a state, one row of each input that has a row for each step, the other inputs, and the
  /// next state.
  Computation step;
  Expr steps;
  /// How many inputs after the first have such rows.
  size_t sequences;
};

/// What a graph takes for granted about its open sizes.
struct Assumption {
  Expr condition;
  Origin origin;
};

/// Defines one value. A computation's arguments are `inputs`, in their order, and then `output`.
struct Node {
  /// Several after fusion.
  std::vector<Origin> origins;
  std::variant<Computation, ops::View, InPlaceConcat, InPlaceUpdate, Recurrence> definition;
  std::vector<ValueId> inputs;
  ValueId output;
  Preference preference = Preference::LikeInput;
  /// An image that an earlier stage of the computation gives. Its argument comes before that of `output`.
  std::optional<ValueId> side_output;
  /// Whether its operands were rounded so that no sum of their integers' products can overflow 32 bits.
  bool has_bounded_sums = false;

  [[nodiscard]] const Computation* computation() const { return std::get_if<Computation>(&definition); }
  [[nodiscard]] const ops::View* view() const { return std::get_if<ops::View>(&definition); }
  [[nodiscard]] const InPlaceConcat* concat() const { return std::get_if<InPlaceConcat>(&definition); }
  [[nodiscard]] const InPlaceUpdate* update() const { return std::get_if<InPlaceUpdate>(&definition); }
  [[nodiscard]] const Recurrence* recurrence() const { return std::get_if<Recurrence>(&definition); }
};

/// A model at one set of input shapes, or at a range of them. Each node reads only the results of earlier
/// ones. Copies share their weights.
class Graph {
 public:
  /// `example` has a value for each slot of an open size.
  explicit Graph(ConstantEvaluator evaluator = {}, Shape example = {})
      : evaluator_(std::move(evaluator)), example_(std::move(example)) {}

  /// The value of a formula of open sizes in the example.
  [[nodiscard]] Expr in_example(const Expr& formula) const;
  /// Whether a condition on open sizes holds in the example. The graph is then only for sizes that agree.
  bool decide(const Expr& condition, const Origin& origin);
  [[nodiscard]] const std::vector<Assumption>& assumptions() const { return assumptions_; }
  /// Drops the later ones, on which nothing that is still used may rely.
  void keep_first_assumptions(size_t count) { assumptions_ = ops::part(assumptions_, 0, count); }
  [[nodiscard]] bool has_open_sizes() const { return !example_.empty(); }

  ValueId add_input(std::string name, const ops::TensorType& tensor);
  ValueId add_constant(Array data);
  /// A constant, unless an element has an open size.
  ValueId add_formulas(Origin origin, const Shape& shape, std::vector<Expr> elements);
  /// The last stage of `computation` is the result. Scalar constants become literals, and a computation of
  /// constants alone is folded instead of added. Refuses one that would mix up an open size with its room.
  ValueId add_computation(Origin origin, Computation computation, const std::vector<ValueId>& inputs,
                          Preference preference = Preference::LikeInput);
  /// The same, but an equal computation of the same inputs that was added in this way gives its value again.
  ValueId add_shared(Origin origin, Computation computation, const std::vector<ValueId>& inputs);
  /// Adds a map that gives the numbers which `narrow` stands for in a narrower type. `function` gets an
  /// element of it, and then one of each parameter, such as a scale. The result is not stored: each reader
  /// works out what it needs, and a view of it is a widening of a view. Weights therefore stay narrow.
  ValueId add_widening(Origin origin, const ops::ElementFunction& function, ValueId narrow,
                       const std::vector<ValueId>& parameters = {});
  /// A view of a constant is a constant, and adds no node. `sizes`, if given, are those of the result.
  ValueId add_view(Origin origin, ops::View view, ValueId source, Sizes sizes = {});
  ValueId add_recurrence(Origin origin, Recurrence recurrence, std::vector<ValueId> inputs);
  /// For a pass, which keeps its own list of nodes and defines the value there.
  ValueId add_value(Value value);
  void add_output(ValueId value) { outputs_.push_back(value); }
  /// Says that a value is what an InPlaceUpdate of these inputs would give.
  void note_update(ValueId result, InPlaceUpdate update, std::vector<ValueId> inputs);
  /// Has each run turn some states into their results where they lie. A state is an input, or the start of
  /// one that has room for its result. Refuses unless each result is an update of its state. Call it once the
  /// outputs are added.
  void update_in_place(const std::vector<State>& states);
  /// A value keeps the first name that it is given.
  void name(ValueId id, const std::string& name);

  [[nodiscard]] const Value& value(ValueId id) const { return values_[id]; }
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  /// In the model's order.
  [[nodiscard]] const std::vector<ValueId>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<ValueId>& outputs() const { return outputs_; }

  /// Whether a value is a constant, or a widening of constants.
  [[nodiscard]] bool is_known(ValueId id) const;
  /// The elements of such a value, in row-major order.
  [[nodiscard]] Array elements(ValueId id) const;
  /// Works out a computation whose one output is its last stage, and whose `inputs` are all constant.
  [[nodiscard]] Array evaluate(Computation computation, const std::vector<ValueId>& inputs) const;

 private:
  enum class Folding : std::uint8_t { Allowed, Never };

  /// Works out a widening of constants.
  ValueId as_constant(ValueId known);
  /// Binds a computation's arguments to values.
  ValueId add_bound(Origin origin, Computation computation, const std::vector<ValueId>& inputs,
                    Preference preference, Folding folding);
  /// Nothing unless the widening's parameters can take the view as they are.
  std::optional<ValueId> add_widened_view(const Origin& origin, const ops::View& view, ValueId source,
                                          const Sizes& sizes);
  /// Replaces the node that gives a state's result.
  void put_in_place(const State& state);
  /// Sizes are never negative, and no index is checked against an empty dimension.
  void assume_sizes_fit(const Computation& computation, const Origin& origin);
  ValueId add_node(Origin origin, Computation computation, std::vector<ValueId> inputs, Value result,
                   Preference preference);
  [[nodiscard]] bool is_quick_to_fold(const Computation& computation,
                                      const std::vector<ValueId>& inputs) const;

  ConstantEvaluator evaluator_;
  Shape example_;
  std::vector<Assumption> assumptions_;
  std::vector<Value> values_;
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
  std::map<std::pair<std::string, std::vector<ValueId>>, ValueId> shared_;
  /// By result: the node that could take the place of its own.
  std::map<ValueId, Node> updates_;
};

}  // namespace lw::graph
