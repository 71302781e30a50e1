#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "frontend/graph/graph.h"
#include "frontend/onnx/file.h"
#include "frontend/onnx/operators.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/reduce.h"
#include "support/base/error.h"

namespace lw::importer {

/// One node of the file, as an operator's import sees it. It notes which inputs and attributes the import
/// reads and which outputs it defines, so that none is ignored.
class NodeReader {
 public:
  NodeReader(const FileNode& node, std::vector<std::optional<graph::ValueId>> inputs, graph::Graph& graph);

  /// Runs an import, and gives a value for each output that the node names.
  std::vector<std::optional<graph::ValueId>> run(const Operator& op);

  [[nodiscard]] int opset() const { return node_.opset; }

  graph::ValueId input(size_t position);
  std::optional<graph::ValueId> optional_input(size_t position);
  /// For an operator that takes one or more.
  std::vector<graph::ValueId> all_inputs();
  /// The elements of one of the operator's `constant_inputs`.
  Scalar scalar_input(size_t position);
  Shape integers_input(size_t position);
  std::vector<double> reals_input(size_t position);
  /// The same for integers that may be open sizes.
  Sizes sizes_input(size_t position);
  /// One whole number of any type, which may be an open size.
  Expr size_input(size_t position);
  /// A list that was an attribute until `opset`, and has been an input since.
  std::optional<Shape> moved_integers(std::string_view name, int opset, size_t position);

  template <typename T>
  std::optional<T> attribute(std::string_view name) {
    const Attribute* found = take_attribute(name);
    if (found == nullptr) return std::nullopt;
    if (const T* value = std::get_if<T>(found)) return *value;
    fail("the attribute \"{}\" has the wrong type", name);
  }
  template <typename T>
  T required(std::string_view name) {
    if (std::optional<T> value = attribute<T>(name)) return std::move(*value);
    fail("the attribute \"{}\" is missing", name);
  }
  int64_t integer(std::string_view name, int64_t otherwise) {
    return attribute<int64_t>(name).value_or(otherwise);
  }
  double real(std::string_view name, float otherwise) { return attribute<float>(name).value_or(otherwise); }
  bool flag(std::string_view name, bool otherwise = false);
  /// A string attribute that must be one of `choices`, of which the first is the default.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> choices);
  /// Accepts an attribute whose value cannot change the result.
  void has_no_effect(std::string_view name) { take_attribute(name); }

  [[nodiscard]] size_t output_count() const { return outputs_.size(); }
  [[nodiscard]] bool wants_output(size_t position) const;
  void set_output(size_t position, graph::ValueId value) { outputs_.at(position) = value; }

  /// Names a value on the way to the first output, so that `verify` can compare it.
  void name_step(graph::ValueId value, std::string_view what) {
    graph_.name(value, fmt::format("{} ({})", node_.outputs.front(), what));
  }

  /// An output whose type does not follow that of the inputs, and so may be f32 where they are f16.
  void set_output_of_own_type(size_t position, graph::ValueId value);
  [[nodiscard]] bool has_own_type(size_t position) const;

  [[nodiscard]] ops::TensorType type(graph::ValueId value) const { return graph_.value(value).tensor_type(); }
  [[nodiscard]] std::vector<ops::TensorType> types(const std::vector<graph::ValueId>& values) const;
  /// With the room of an open size.
  [[nodiscard]] Shape shape(graph::ValueId value) const { return graph_.value(value).shape; }
  [[nodiscard]] Sizes sizes(graph::ValueId value) const { return type(value).sizes(); }
  [[nodiscard]] size_t rank(graph::ValueId value) const { return graph_.value(value).shape.size(); }
  /// The element of a constant that has just one.
  [[nodiscard]] std::optional<Scalar> literal(graph::ValueId value) const;
  /// The one element of a value, if it is a whole number that follows from constants and sizes.
  [[nodiscard]] std::optional<Expr> whole_number(graph::ValueId value) const;
  [[nodiscard]] bool is_known(graph::ValueId value) const { return graph_.is_known(value); }
  /// The element of a constant of 8-bit integers whose elements are all the same.
  [[nodiscard]] std::optional<Scalar> repeated_byte(graph::ValueId value) const;
  /// What a value widens, if it does.
  [[nodiscard]] std::optional<graph::ValueId> narrow_source(graph::ValueId value) const;
  /// Whether it is known at load to hold no infinity and no NaN.
  [[nodiscard]] bool is_finite(graph::ValueId value) const;
  /// Whether its sizes or its elements depend on an open size.
  [[nodiscard]] bool is_open(graph::ValueId value) const;
  /// Refuses a value of open sizes, for an import that would mistake their room for them.
  void require_fixed(graph::ValueId value) const;
  /// See `Graph::decide`.
  bool decide(const Expr& condition) { return graph_.decide(condition, origin()); }
  [[nodiscard]] Expr formula_in_example(const Expr& formula) const { return graph_.in_example(formula); }
  [[nodiscard]] int64_t in_example(const Expr& size) const {
    return formula_in_example(size).value().integer();
  }
  /// One bool that is known before the run.
  bool condition(graph::ValueId value);

  // These add to the graph.
  graph::ValueId constant(Array data) { return graph_.add_constant(std::move(data)); }
  graph::ValueId constant(Scalar scalar);
  /// `value` in the type and in every element of `tensor`.
  graph::ValueId filled(const ops::TensorType& tensor, double value);
  graph::ValueId formulas(const Shape& shape, std::vector<Expr> elements);
  graph::ValueId compute(Computation computation, const std::vector<graph::ValueId>& inputs,
                         graph::Preference preference = graph::Preference::LikeInput);
  /// For what many nodes work out alike. See `Graph::add_shared`.
  graph::ValueId compute_once(Computation computation, const std::vector<graph::ValueId>& inputs) {
    return graph_.add_shared(origin(), std::move(computation), inputs);
  }
  /// `base` with `rows` along one dimension, from a start for each position of the first on. It then has
  /// `size` there.
  graph::ValueId overwrite(graph::ValueId base, graph::ValueId rows, graph::ValueId starts, size_t dimension,
                           const Expr& size);
  graph::ValueId elementwise(std::vector<graph::ValueId> inputs, const ops::ElementFunction& function);
  /// See `Graph::add_widening`.
  graph::ValueId widen(graph::ValueId narrow, const std::vector<graph::ValueId>& parameters,
                       const ops::ElementFunction& function);
  graph::ValueId map(graph::ValueId value, const std::function<Expr(const Expr&)>& function);
  graph::ValueId binary(Op op, graph::ValueId a, graph::ValueId b);
  /// `saturates` is for a cast to an 8-bit float.
  graph::ValueId cast(graph::ValueId value, DType type, bool saturates = true);
  graph::ValueId matmul(graph::ValueId a, graph::ValueId b);
  graph::ValueId reduce(graph::ValueId value, ops::Statistic statistic, const ops::Dimensions& reduced,
                        bool keep = true);
  /// Applies an associative operation to any number of values, as a tree of nodes with a few inputs each. The
  /// time to compile one node grows faster than its inputs.
  static graph::ValueId in_groups(
      std::vector<graph::ValueId> values,
      const std::function<graph::ValueId(const std::vector<graph::ValueId>&)>& combine);
  graph::ValueId concatenate(std::vector<graph::ValueId> parts, size_t dimension);
  graph::ValueId recur(graph::Recurrence recurrence, std::vector<graph::ValueId> inputs) {
    return graph_.add_recurrence(origin(), std::move(recurrence), std::move(inputs));
  }
  /// 0, 1, 2, ... along one dimension of `rank`, to broadcast over the others.
  graph::ValueId count_up(const Expr& size, size_t dimension = 0, size_t rank = 1);
  graph::ValueId view(ops::View view, graph::ValueId source, Sizes sizes = {});
  graph::ValueId transpose(graph::ValueId source, const std::vector<size_t>& order) {
    return view(ops::View::transpose(shape(source), order), source);
  }
  graph::ValueId broadcast(graph::ValueId source, const Sizes& sizes) {
    return view(ops::View::broadcast(shape(source), room_for(sizes)), source, sizes);
  }
  /// `to` has the room of any open size, which stays a dimension of its own.
  graph::ValueId reshape(graph::ValueId source, Shape to) {
    return view(ops::View::reshape(shape(source), std::move(to)), source);
  }
  /// `count` positions along one dimension, which has them all.
  graph::ValueId slice(graph::ValueId source, size_t dimension, const Expr& start, const Expr& count,
                       int64_t step = 1);

 private:
  [[nodiscard]] graph::Origin origin() const { return {node_.op, node_.name}; }
  const Attribute* take_attribute(std::string_view name);
  Array constant_input(size_t position);
  void check_all_is_used() const;

  const FileNode& node_;
  graph::Graph& graph_;
  std::vector<std::optional<graph::ValueId>> inputs_;
  std::vector<std::optional<graph::ValueId>> outputs_;
  std::vector<bool> inputs_read_;
  std::vector<size_t> outputs_of_own_type_;
  std::vector<std::string_view> attributes_read_;
};

using Elements = std::vector<Expr>;

/// An axis of ONNX, which counts from the end if it is negative.
size_t dimension_of(int64_t axis, size_t rank);
/// In the order given. Refuses one that is named twice.
std::vector<size_t> dimensions_of(const Shape& axes, size_t rank);
ops::Dimensions sorted_dimensions_of(const Shape& axes, size_t rank);

}  // namespace lw::importer
