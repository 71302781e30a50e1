// Moves views down the graph, so that a node stands next to the producer that it can be fused with.
//
//   MatMul -> Reshape -> Add -> Relu  =>  MatMul -> Add -> Relu -> Reshape

#include "frontend/graph/passes/sink_views.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "compiler/ir/traverse.h"
#include "frontend/graph/edit.h"
#include "frontend/graph/readers.h"
#include "frontend/graph/structure.h"
#include "frontend/ops/build.h"

namespace lw::graph {
namespace {

/// A value as some invertible views of another.
struct Viewed {
  ValueId source;
  /// Into the nodes given.
  std::vector<const Node*> views;
};

/// Where the elements of the source lie, if those of the viewed value lie at `layout`.
std::optional<ops::Layout> undone(const Viewed& viewed, std::optional<ops::Layout> layout) {
  for (const Node* node : std::views::reverse(viewed.views)) {
    if (layout) layout = node->view()->inverse().apply(*layout);
  }
  return layout;
}

bool have_same_steps(const Shape& shape, const ops::Layout& a, const ops::Layout& b) {
  return std::ranges::all_of(ops::dimensions(0, shape.size()),
                             [&](size_t d) { return shape[d] == 1 || a.strides[d] == b.strides[d]; });
}

/// The computation with the dimensions of `wanted` in place of all but the last `kept` of its result. Its
/// inputs get the shapes `inputs`. Nothing if it does more with those dimensions than to run along them.
std::optional<Computation> over_shape(Computation computation, const ops::TensorType& wanted, size_t kept,
                                      const std::vector<Shape>& inputs) {
  const std::vector<Axis> fresh = ops::part(ops::axes_over(wanted, "lead"), 0, wanted.shape.size() - kept);
  const Shape leading = extents_of(fresh);
  const Shape old = extents_of(computation.stages.back().axes);
  const auto cut = static_cast<std::ptrdiff_t>(old.size() - kept);
  auto input = inputs.begin();
  for (Tensor& tensor : computation.tensors) {
    if (tensor.role == Role::Input || tensor.role == Role::Constant) {
      tensor.shape = *input++;
    } else {
      if (tensor.shape.size() != old.size() ||
          !std::equal(old.begin(), old.begin() + cut, tensor.shape.begin()))
        return std::nullopt;
      tensor.shape.erase(tensor.shape.begin(), tensor.shape.begin() + cut);
      tensor.shape.insert(tensor.shape.begin(), leading.begin(), leading.end());
    }
    tensor.strides = row_major_strides(tensor.shape);
  }
  rewrite_loads(computation, [&](const Expr& load) {
    const Tensor& tensor = computation.tensor(load.name());
    if (tensor.shape.size() != fresh.size() + kept) return load;
    std::vector<Expr> indices;
    indices.reserve(tensor.shape.size());
    for (size_t d = 0; d < fresh.size(); ++d)
      indices.push_back(tensor.shape[d] == fresh[d].extent ? fresh[d].var() : Expr(0));
    indices.insert(indices.end(), load.args().end() - static_cast<std::ptrdiff_t>(kept), load.args().end());
    return tensor(std::move(indices));
  });
  for (Stage& stage : computation.stages) {
    for (const Axis& axis : stage.axes | std::views::take(cut)) {
      if (std::ranges::any_of(stage.values, [&](const Expr& value) { return mentions(value, axis.name); }))
        return std::nullopt;
    }
    stage.axes.erase(stage.axes.begin(), stage.axes.begin() + cut);
    stage.axes.insert(stage.axes.begin(), fresh.begin(), fresh.end());
  }
  return computation;
}

/// Whether each input is read as broadcasting would read it.
bool only_broadcasts(const Computation& computation) {
  return std::ranges::all_of(computation.stages, [&](const Stage& stage) {
    return std::ranges::all_of(stage.loads(), [&](const Expr& load) {
      const Tensor& tensor = computation.tensor(load.name());
      return tensor.shape.size() <= stage.axes.size() && load == ops::read_broadcast(tensor, stage.axes);
    });
  });
}

class Sinker {
 public:
  Sinker(Graph& graph, const std::vector<Node>& nodes) : graph_(graph), readers_(graph, nodes) {}

  void take(const Node& given) {
    Node node = given;
    for (ValueId& input : node.inputs) {
      const auto known = viewed_.find(input);
      if (known != viewed_.end() && is_identity(known->second)) input = known->second.source;
    }
    if (node.view() != nullptr) {
      follow(given);
    } else if (node.computation() != nullptr && (move_pointwise(node) || move_rows(node))) {
      return;
    } else if (readers_.of(node.output).size() == 1 && !readers_.is_output(node.output)) {
      // Fusion takes in only what nothing else reads.
      viewed_.emplace(node.output, Viewed{node.output});
    }
    result_.push_back(std::move(node));
  }

  std::vector<Node> finish() { return std::move(result_); }

 private:
  [[nodiscard]] Shape shape(ValueId value) const { return graph_.value(value).shape; }

  [[nodiscard]] Shape shape(const Viewed& viewed) const {
    return viewed.views.empty() ? shape(viewed.source) : viewed.views.back()->view()->shape();
  }

  [[nodiscard]] bool only_reshapes(const Viewed& viewed) const {
    const std::optional<ops::Layout> layout = undone(viewed, ops::row_major(shape(viewed)));
    return layout && have_same_steps(shape(viewed.source), *layout, ops::row_major(shape(viewed.source)));
  }

  [[nodiscard]] bool is_identity(const Viewed& viewed) const {
    return shape(viewed) == shape(viewed.source) && only_reshapes(viewed);
  }

  void follow(const Node& node) {
    const auto known = viewed_.find(node.inputs.front());
    if (known == viewed_.end() || !node.view()->is_invertible() || readers_.is_output(node.output)) return;
    Viewed viewed = known->second;
    viewed.views.push_back(&node);
    viewed_.emplace(node.output, std::move(viewed));
  }

  /// The views that lead to one of a node's inputs, if that has the shape of its result.
  [[nodiscard]] std::optional<Viewed> viewed_input(const Node& node) const {
    for (const ValueId input : node.inputs) {
      const auto known = viewed_.find(input);
      if (known != viewed_.end() && !known->second.views.empty() && shape(input) == shape(node.output))
        return known->second;
    }
    return std::nullopt;
  }

  bool move_pointwise(const Node& node) {
    const std::optional<Viewed> viewed = viewed_input(node);
    if (!viewed || structure_of(*node.computation()) != Structure::Pointwise ||
        !only_broadcasts(*node.computation())) {
      return false;
    }
    const Shape wanted = shape(viewed->source);
    // An input that has been through the same views needs no layout.
    std::vector<std::optional<ops::Layout>> layouts(node.inputs.size());
    std::vector<Shape> shapes(node.inputs.size(), wanted);
    for (size_t i = 0; i < shapes.size(); ++i) {
      const auto known = viewed_.find(node.inputs[i]);
      if (known != viewed_.end() && known->second.views == viewed->views) continue;
      const Shape own = shape(node.inputs[i]);
      const auto layout =
          undone(*viewed, ops::View::broadcast(own, shape(node.output)).apply(ops::row_major(own)));
      if (!layout) return false;
      for (size_t d = 0; d < wanted.size(); ++d) shapes[i][d] = layout->strides[d] == 0 ? 1 : wanted[d];
      layouts[i] = layout;
    }
    std::optional<Computation> computation =
        over_shape(*node.computation(), graph_.value(viewed->source).tensor_type(), 0, shapes);
    if (!computation) return false;
    std::vector<ValueId> inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::optional<ops::Layout>& layout = layouts[i];
      inputs[i] = layout ? rearranged(node, inputs[i], sizes_for(shapes[i], *viewed), *layout)
                         : viewed_.at(inputs[i]).source;
    }
    emit(node, std::move(*computation), std::move(inputs), *viewed);
    return true;
  }

  /// Only along the last dimension, and with nothing but vectors as further inputs.
  bool move_rows(const Node& node) {
    const std::optional<Viewed> viewed = viewed_input(node);
    if (!viewed || structure_of(*node.computation()) != Structure::Rows || !only_reshapes(*viewed))
      return false;
    const Shape wanted = shape(viewed->source);
    const Shape own = shape(node.output);
    // As it stands, the node can write in whatever order another view needs.
    const auto needs_order = [&](const Node* reader) {
      return reader->view() != nullptr && reader->view()->shape() != wanted;
    };
    if (std::min(wanted.size(), own.size()) < 2 || wanted.back() != own.back() ||
        std::ranges::any_of(readers_.of(node.output), needs_order)) {
      return false;
    }
    std::vector<Shape> shapes;
    for (const ValueId input : node.inputs) {
      if (shape(input) != own && shape(input).size() > 1) return false;
      shapes.push_back(shape(input) == own ? wanted : shape(input));
    }
    std::optional<Computation> computation =
        over_shape(*node.computation(), graph_.value(viewed->source).tensor_type(), 1, shapes);
    if (!computation) return false;
    std::vector<ValueId> inputs;
    inputs.reserve(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i)
      inputs.push_back(
          rearranged(node, node.inputs[i], sizes_for(shapes[i], *viewed), ops::row_major(shapes[i])));
    emit(node, std::move(*computation), std::move(inputs), *viewed);
    return true;
  }

  /// The sizes of an input of this shape, which broadcasts to the source of some views.
  [[nodiscard]] Sizes sizes_for(const Shape& input, const Viewed& viewed) const {
    const ops::TensorType source = graph_.value(viewed.source).tensor_type();
    Sizes sizes = sizes_of(input);
    for (size_t d = 0, first = source.shape.size() - input.size(); d < input.size(); ++d) {
      if (input[d] > 1) sizes[d] = source.size(first + d);
    }
    return sizes;
  }

  /// A view of `value` whose elements lie at `layout` if those of `value` are row-major.
  ValueId rearranged(const Node& reader, ValueId value, const Sizes& sizes, const ops::Layout& layout) {
    const Shape wanted = room_for(sizes);
    if (const auto known = viewed_.find(value); known != viewed_.end()) {
      const Viewed& viewed = known->second;
      const std::optional<ops::Layout> source = undone(viewed, ops::row_major(shape(value)));
      if (source && shape(viewed.source) == wanted && have_same_steps(wanted, *source, layout))
        return viewed.source;
    }
    ops::Dimensions slowest_first = ops::dimensions(0, wanted.size());
    std::ranges::stable_sort(slowest_first, std::greater(), [&](size_t d) { return layout.strides[d]; });
    const ops::View sorting = ops::View::transpose(wanted, slowest_first);
    value = add_view(reader, ops::View::reshape(shape(value), sorting.shape()), value, sorting.apply(sizes));
    return add_view(reader, sorting.inverse(), value, sizes);
  }

  ValueId add_view(const Node& reader, const ops::View& view, ValueId source, const Sizes& sizes) {
    const size_t before = graph_.nodes().size();
    const ValueId value = graph_.add_view(reader.origins.front(), view, source, sizes);
    std::ranges::copy(std::span(graph_.nodes()).subspan(before), std::back_inserter(result_));
    return value;
  }

  /// The moved node, and then the views, which define the value that it did.
  void emit(const Node& node, Computation computation, std::vector<ValueId> inputs, const Viewed& viewed) {
    const std::vector<const Node*>& views = viewed.views;
    const ops::TensorType source = graph_.value(viewed.source).tensor_type();
    ValueId value = graph_.add_value(
        {.type = graph_.value(node.output).type, .shape = source.shape, .open = source.open});
    result_.push_back({node.origins, std::move(computation), std::move(inputs), value, node.preference});
    if (!readers_.is_output(node.output)) {
      viewed_.emplace(value, Viewed{value});
      viewed_.emplace(node.output, Viewed{value, views});
    }
    for (const Node* each : views | std::views::take(views.size() - 1))
      value = add_view(node, *each->view(), value, graph_.value(each->output).tensor_type().sizes());
    result_.push_back({node.origins, *views.back()->view(), {value}, node.output});
  }

  Graph& graph_;
  Readers readers_;
  /// The values that are views of a node's result, with which a reader might be fused.
  std::map<ValueId, Viewed> viewed_;
  std::vector<Node> result_;
};

}  // namespace

std::vector<Node> sink_views(Graph& graph, const std::vector<Node>& nodes) {
  Sinker sinker(graph, nodes);
  for (const Node& node : nodes) sinker.take(node);
  return sinker.finish();
}

}  // namespace lw::graph
