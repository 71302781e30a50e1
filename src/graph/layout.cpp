#include "graph/layout.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "graph/strides.h"
#include "ops/elementwise.h"

namespace lw {
namespace {

using Space = Operand::Space;

struct Location {
  Space space;
  size_t index;
  Layout layout;
};

Layout row_major(const Shape& shape) { return {0, row_major_strides(shape)}; }

class Placer {
 public:
  Placer(const Graph& graph, const std::vector<Node>& nodes, PlanMode mode)
      : graph_(graph),
        nodes_(nodes),
        mode_(mode),
        producers_(graph.values().size()),
        views_(graph.values().size()) {
    for (const Node& node : nodes) {
      producers_[node.output] = &node;
      if (node.view() != nullptr) views_[node.inputs.front()].push_back(&node);
    }
    for (size_t index = 0; index < graph.inputs().size(); ++index) {
      const ValueId input = graph.inputs()[index];
      if (!graph.value(input).constant)
        locations_.emplace(input, Location{Space::Input, index, row_major(shape(input))});
    }
  }

  Placement run() {
    std::vector<std::pair<ValueId, Location>> to_copy;
    for (size_t index = 0; index < graph_.outputs().size(); ++index) {
      if (element_count(shape(graph_.outputs()[index])) == 0) continue;
      const auto [value, location] = source_of_output(index);
      const bool computed = producers_[value] != nullptr && producers_[value]->computation() != nullptr;
      if (!computed || !locations_.emplace(value, location).second) to_copy.emplace_back(value, location);
    }
    for (const Node& node : nodes_) {
      if (node.computation() != nullptr) place(node);
    }
    for (const auto& [value, location] : to_copy) copy(value, location, graph_.value(value).name);
    return std::move(placement_);
  }

 private:
  [[nodiscard]] const Shape& shape(ValueId value) const { return graph_.value(value).shape; }

  /// Goes back through the views before an output, to the earliest value that could be stored in it.
  [[nodiscard]] std::pair<ValueId, Location> source_of_output(size_t index) const {
    ValueId value = graph_.outputs()[index];
    Layout layout = row_major(shape(value));
    while (mode_ == PlanMode::Optimised && producers_[value] != nullptr) {
      const View* view = producers_[value]->view();
      if (view == nullptr || !view->is_invertible()) break;
      std::optional<Layout> earlier = view->inverse().apply(layout);
      if (!earlier) break;
      layout = std::move(*earlier);
      value = producers_[value]->inputs.front();
    }
    return {value, {Space::Output, index, std::move(layout)}};
  }

  void place(const Node& node) {
    std::vector<Location> arguments;
    arguments.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) arguments.push_back(locate(input));
    if (!locations_.contains(node.output))
      locations_.emplace(node.output, new_buffer(node.output, layout_for(node)));
    arguments.push_back(locations_.at(node.output));
    add_call(node.origins, std::get<Computation>(node.definition), arguments, graph_.value(node.output).name);
  }

  Location locate(ValueId value) {
    if (const auto known = locations_.find(value); known != locations_.end()) return known->second;
    const std::optional<Constant>& constant = graph_.value(value).constant;
    const Location location = constant ? locate_constant(*constant) : locate_view(*producers_[value]);
    locations_.emplace(value, location);
    return location;
  }

  Location locate_constant(const Constant& constant) {
    const auto [entry, is_new] =
        constant_indices_.emplace(constant.buffer.data(), placement_.constants.size());
    if (is_new) placement_.constants.push_back(constant.buffer);
    return {Space::Constant, entry->second, constant.layout};
  }

  Location locate_view(const Node& node) {
    const ValueId source = node.inputs.front();
    Location location = locate(source);
    if (std::optional<Layout> layout = std::get<View>(node.definition).apply(location.layout)) {
      location.layout = std::move(*layout);
      return location;
    }
    location = new_buffer(source, row_major(shape(source)));
    copy(source, location, node.origins.front().name);
    location.layout = row_major(shape(node.output));
    return location;
  }

  Location new_buffer(ValueId value, Layout layout) {
    const int64_t bytes = element_count(shape(value)) * size_of(graph_.value(value).type);
    placement_.buffer_bytes.push_back(static_cast<size_t>(bytes));
    return {Space::Arena, placement_.buffer_bytes.size() - 1, std::move(layout)};
  }

  /// The node's preference, unless another layout saves a copy.
  [[nodiscard]] Layout layout_for(const Node& node) const {
    if (mode_ == PlanMode::Plain) return row_major(shape(node.output));
    std::vector<Layout> candidates = layouts_that_suit_views(node.output);
    candidates.insert(candidates.begin(), {0, preferred_strides(node)});
    return *std::ranges::min_element(
        candidates, {}, [&](const Layout& layout) { return copies_needed(node.output, layout); });
  }

  [[nodiscard]] Shape preferred_strides(const Node& node) const {
    const Shape& result = shape(node.output);
    if (node.preference == Preference::ChannelsLast) return channels_last_strides(result);
    std::optional<ValueId> largest;
    for (const ValueId input : node.inputs) {
      if (graph_.value(input).constant || shape(input).size() != result.size()) continue;
      if (!largest || element_count(shape(input)) > element_count(shape(*largest))) largest = input;
    }
    if (node.preference == Preference::RowMajor || !largest) return row_major_strides(result);
    return strides_like(result, shape(*largest), locations_.at(*largest).layout.strides);
  }

  /// The layouts under which the value, or some view of all of it, is row-major.
  [[nodiscard]] std::vector<Layout> layouts_that_suit_views(ValueId value) const {
    std::vector<Layout> layouts{row_major(shape(value))};
    for (const Node* node : views_[value]) {
      const auto& view = std::get<View>(node->definition);
      if (!view.is_invertible()) continue;
      for (const Layout& wanted : layouts_that_suit_views(node->output)) {
        if (std::optional<Layout> layout = view.inverse().apply(wanted))
          layouts.push_back(std::move(*layout));
      }
    }
    return layouts;
  }

  [[nodiscard]] int copies_needed(ValueId value, const Layout& layout) const {
    int copies = 0;
    for (const Node* node : views_[value]) {
      const std::optional<Layout> viewed = std::get<View>(node->definition).apply(layout);
      copies +=
          (viewed ? 0 : 1) + copies_needed(node->output, viewed.value_or(row_major(shape(node->output))));
    }
    return copies;
  }

  void copy(ValueId value, const Location& destination, const std::string& on_behalf_of) {
    const Value& source = graph_.value(value);
    Computation computation = ops::copy({source.type, source.shape});
    if (source.constant) computation.tensors.front().role = Role::Constant;
    computation.tensors.back().role = Role::Output;
    add_call({{"Copy", on_behalf_of}}, std::move(computation), {locate(value), destination}, "");
  }

  void add_call(std::vector<Origin> origins, Computation computation, const std::vector<Location>& locations,
                std::string result) {
    const std::vector<Tensor> arguments = computation.arguments();
    invariant(arguments.size() == locations.size(), "a node has an argument for each input, and one output");
    std::vector<Operand> operands;
    for (const Tensor& argument : arguments) {
      const auto& [space, index, layout] = locations[operands.size()];
      computation.tensor(argument.name).strides = normalised_strides(argument.shape, layout.strides);
      operands.push_back({space, index, static_cast<size_t>(layout.offset * size_of(argument.type))});
    }
    placement_.calls.push_back(
        {std::move(origins), std::move(computation), std::move(operands), std::move(result)});
  }

  const Graph& graph_;
  const std::vector<Node>& nodes_;
  PlanMode mode_;
  /// By value: the node that defines it, if any, and the views that read it.
  std::vector<const Node*> producers_;
  std::vector<std::vector<const Node*>> views_;
  std::map<ValueId, Location> locations_;
  std::map<const void*, size_t> constant_indices_;
  Placement placement_;
};

}  // namespace

Placement lay_out(const Graph& graph, const std::vector<Node>& nodes, PlanMode mode) {
  return Placer(graph, nodes, mode).run();
}

}  // namespace lw
