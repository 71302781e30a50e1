#include "frontend/graph/layout.h"

#include <algorithm>
#include <map>

#include "frontend/graph/edit.h"
#include "frontend/graph/strides.h"
#include "support/base/error.h"

namespace lw::graph {
namespace {

using Space = Operand::Space;

struct Location {
  Space space;
  size_t index;
  ops::Layout layout;
};

struct Argument {
  ValueId value;
  Location location;
  /// The elements by which it moves on with each step of a recurrence.
  int64_t step = 0;
};

/// Where in a concatenation one of its inputs is written.
struct ConcatSlot {
  const Node* whole;
  size_t dimension;
  int64_t start;
};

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
      if (node.side_output) producers_[*node.side_output] = &node;
      if (node.view() != nullptr) views_[node.inputs.front()].push_back(&node);
      if (node.concat() != nullptr && node.concat()->owns_buffer) add_slots(node);
    }
    for (size_t index = 0; index < graph.inputs().size(); ++index) {
      const ValueId input = graph.inputs()[index];
      if (!graph.value(input).constant)
        locations_.emplace(input, Location{Space::Input, index, ops::row_major(shape(input))});
    }
  }

  Placement run() {
    std::vector<std::pair<ValueId, Location>> to_copy;
    for (size_t index = 0; index < graph_.outputs().size(); ++index) {
      if (element_count(shape(graph_.outputs()[index])) == 0) continue;
      const auto [value, location] = source_of_output(index);
      if (!can_lie_anywhere(value) || !locations_.emplace(value, location).second)
        to_copy.emplace_back(value, location);
    }
    for (const Node& node : nodes_) {
      if (node.computation() != nullptr) place(node);
      if (node.recurrence() != nullptr) place_recurrence(node);
      if (node.update() != nullptr) place_update(node);
    }
    for (const auto& [value, location] : to_copy) copy(value, location, graph_.value(value).name);
    return std::move(placement_);
  }

 private:
  [[nodiscard]] const Shape& shape(ValueId value) const { return graph_.value(value).shape; }

  void add_slots(const Node& whole) {
    ConcatSlot slot{&whole, whole.concat()->dimension, 0};
    for (const ValueId input : whole.inputs) {
      slots_.emplace(input, slot);
      slot.start += shape(input)[slot.dimension];
    }
  }

  [[nodiscard]] bool can_lie_anywhere(ValueId value) const {
    const Node* node = producers_[value];
    if (node == nullptr || slots_.contains(value)) return false;
    return node->computation() != nullptr || (node->concat() != nullptr && node->concat()->owns_buffer);
  }

  /// Goes back through the views before an output, to the earliest value that could be stored in it.
  [[nodiscard]] std::pair<ValueId, Location> source_of_output(size_t index) const {
    ValueId value = graph_.outputs()[index];
    ops::Layout layout = ops::row_major(shape(value));
    while (mode_ == PlanMode::Optimised && producers_[value] != nullptr) {
      const ops::View* view = producers_[value]->view();
      if (view == nullptr || !view->is_invertible()) break;
      std::optional<ops::Layout> earlier = view->inverse().apply(layout);
      if (!earlier) break;
      layout = std::move(*earlier);
      value = producers_[value]->inputs.front();
    }
    return {value, {Space::Output, index, std::move(layout)}};
  }

  void place(const Node& node) {
    std::vector<Argument> arguments;
    arguments.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) arguments.push_back({input, locate(input)});
    if (const std::optional<ValueId> image = node.side_output)
      arguments.push_back({*image, find_room(*image, channels_last_strides(shape(*image)))});
    arguments.push_back({node.output, find_room(node.output, preferred_strides(node))});
    add_call(node.origins, std::get<Computation>(node.definition), arguments, node.output);
  }

  /// Copies just the new rows.
  void place_update(const Node& node) {
    const InPlaceUpdate& update = *node.update();
    const Location state = locations_[node.output] = locate(node.inputs[0]);
    invariant(state.space == Space::Input, "a state lies in an input");
    const ValueId rows = node.inputs[1];
    if (element_count(shape(rows)) == 0) return;
    Computation computation = copy_of(graph_.value(rows));
    std::vector<Argument> arguments{{rows, locate(rows)}};
    if (node.inputs.size() > 2) {
      computation.add_input("starts", DType::I64, shape(node.inputs[2]),
                            graph_.value(node.inputs[2]).constant ? Role::Constant : Role::Input);
      arguments.push_back({node.inputs[2], locate(node.inputs[2])});
    }
    arguments.push_back({rows, state});
    add_call(node.origins, std::move(computation), arguments, std::nullopt);

    Computation& placed = placement_.calls.back().computation;
    Tensor& written = placed.tensor(placed.stages.back().name());
    const Sizes whole = open_sizes_of_array(state);
    const Expr stride = whole.empty() ? Expr(state.layout.strides[update.dimension])
                                      : unpadded_layout(whole, {}, state.layout).strides[update.dimension];
    Unpadded place = written.unpadded.value_or(
        Unpadded{graph_.value(rows).tensor_type().sizes(), sizes_of(written.strides)});
    place.offset = place.offset + update.start * stride;
    if (node.inputs.size() > 2) place.shift = {"starts", stride};
    written.unpadded = std::move(place);
  }

  /// Each step reads one row of the result, and writes the next.
  void place_recurrence(const Node& node) {
    const Recurrence& recurrence = *node.recurrence();
    const std::string& name = node.origins.front().name;
    const auto row = [&](ValueId value, Location location, int64_t first) {
      Shape& strides = location.layout.strides;
      const int64_t step = strides.front();
      strides.erase(strides.begin());
      location.layout.offset += first * step;
      return Argument{value, std::move(location), step};
    };
    const Location states = locations_[node.output] =
        new_buffer(node.output, ops::row_major(shape(node.output)));
    std::vector<Argument> arguments{row(node.output, states, 0)};
    copy(node.inputs.front(), arguments.front().location, name);

    for (const ValueId input : std::span(node.inputs).subspan(1)) {
      Location location = locate(input);
      const bool has_rows = arguments.size() <= recurrence.sequences;
      // Only in the arena are rows sure to lie a constant distance apart.
      if (has_rows && location.space != Space::Arena) {
        location = new_buffer(input, ops::row_major(shape(input)));
        copy(input, location, name);
      }
      arguments.push_back(has_rows ? row(input, location, 0) : Argument{input, location});
    }
    arguments.push_back(row(node.output, states, 1));
    add_call(node.origins, recurrence.step, arguments, std::nullopt);
    placement_.calls.back().steps = recurrence.steps;
  }

  /// The location of a value that is about to be written. The first input of a concatenation decides for all
  /// of it.
  Location find_room(ValueId value, const Shape& preferred) {
    if (const auto known = locations_.find(value); known != locations_.end()) return known->second;
    const auto slot = slots_.find(value);
    if (slot == slots_.end()) return locations_[value] = new_buffer(value, layout_for(value, preferred));
    const auto& [whole, dimension, start] = slot->second;
    const Shape& extents = shape(whole->output);
    const bool has_image = std::ranges::any_of(whole->inputs, [&](ValueId input) {
      return producers_[input]->preference == Preference::ChannelsLast;
    });
    Location location = find_room(whole->output, has_image ? channels_last_strides(extents)
                                                           : strides_like(extents, shape(value), preferred));
    location.layout.offset += start * location.layout.strides[dimension];
    return locations_[value] = location;
  }

  Location locate(ValueId value) {
    if (const auto known = locations_.find(value); known != locations_.end()) return known->second;
    const std::optional<Constant>& constant = graph_.value(value).constant;
    if (constant) return locations_[value] = locate_constant(*constant);
    const Node& node = *producers_[value];
    return locations_[value] = node.concat() != nullptr ? locate(node.inputs.front()) : locate_view(node);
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
    if (std::optional<ops::Layout> layout = std::get<ops::View>(node.definition).apply(location.layout)) {
      location.layout = std::move(*layout);
      return location;
    }
    location = new_buffer(source, ops::row_major(shape(source)));
    copy(source, location, node.origins.front().name);
    location.layout = ops::row_major(shape(node.output));
    return location;
  }

  Location new_buffer(ValueId value, ops::Layout layout) {
    const int64_t bytes = element_count(shape(value)) * size_of(graph_.value(value).type);
    placement_.buffer_bytes.push_back(static_cast<size_t>(bytes));
    return {Space::Arena, placement_.buffer_bytes.size() - 1, std::move(layout)};
  }

  /// The preferred strides, unless others save a copy.
  [[nodiscard]] ops::Layout layout_for(ValueId value, const Shape& preferred) const {
    if (mode_ == PlanMode::Plain) return ops::row_major(shape(value));
    std::vector<ops::Layout> candidates = layouts_that_suit_views(value);
    candidates.insert(candidates.begin(), {0, preferred});
    return *std::ranges::min_element(candidates, {},
                                     [&](const ops::Layout& layout) { return copies_needed(value, layout); });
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
  [[nodiscard]] std::vector<ops::Layout> layouts_that_suit_views(ValueId value) const {
    std::vector<ops::Layout> layouts{ops::row_major(shape(value))};
    for (const Node* node : views_[value]) {
      const auto& view = std::get<ops::View>(node->definition);
      if (!view.is_invertible()) continue;
      for (const ops::Layout& wanted : layouts_that_suit_views(node->output)) {
        if (std::optional<ops::Layout> layout = view.inverse().apply(wanted))
          layouts.push_back(std::move(*layout));
      }
    }
    return layouts;
  }

  [[nodiscard]] int copies_needed(ValueId value, const ops::Layout& layout) const {
    int copies = 0;
    for (const Node* node : views_[value]) {
      const std::optional<ops::Layout> viewed = std::get<ops::View>(node->definition).apply(layout);
      copies += (viewed ? 0 : 1) +
                copies_needed(node->output, viewed.value_or(ops::row_major(shape(node->output))));
    }
    return copies;
  }

  void copy(ValueId value, const Location& destination, const std::string& on_behalf_of) {
    add_call({{"Copy", on_behalf_of}}, copy_of(graph_.value(value)),
             {{value, locate(value)}, {value, destination}}, std::nullopt);
  }

  /// Empty unless the location is in an array of the caller's that has an open size.
  [[nodiscard]] Sizes open_sizes_of_array(const Location& location) const {
    if (location.space != Space::Input && location.space != Space::Output) return {};
    return graph_.value((location.space == Space::Input ? graph_.inputs() : graph_.outputs())[location.index])
        .open;
  }

  void add_call(std::vector<Origin> origins, Computation computation, const std::vector<Argument>& given,
                std::optional<ValueId> result) {
    const std::vector<Tensor> arguments = computation.arguments();
    invariant(arguments.size() == given.size(), "a node has an argument for each input and output");
    std::vector<Operand> operands;
    for (const Tensor& argument : arguments) {
      const auto& [value, location, step] = given[operands.size()];
      const auto& [space, index, layout] = location;
      Tensor& tensor = computation.tensor(argument.name);
      tensor.strides = normalised_strides(argument.shape, layout.strides);
      if (const Sizes whole = open_sizes_of_array(location); !whole.empty())
        tensor.unpadded = unpadded_layout(whole, graph_.value(value).tensor_type().sizes(),
                                          {layout.offset, tensor.strides});
      const int64_t offset = tensor.unpadded ? 0 : layout.offset;
      operands.push_back({space, index, static_cast<size_t>(offset * size_of(tensor.type)),
                          static_cast<size_t>(step * size_of(tensor.type))});
    }
    placement_.calls.push_back({std::move(origins), std::move(computation), std::move(operands),
                                result ? graph_.value(*result).name : "", result});
  }

  const Graph& graph_;
  const std::vector<Node>& nodes_;
  PlanMode mode_;
  /// By value: the node that defines it, if any, and the views that read it.
  std::vector<const Node*> producers_;
  std::vector<std::vector<const Node*>> views_;
  std::map<ValueId, ConcatSlot> slots_;
  std::map<ValueId, Location> locations_;
  std::map<const void*, size_t> constant_indices_;
  Placement placement_;
};

}  // namespace

Placement lay_out(const Graph& graph, const std::vector<Node>& nodes, PlanMode mode) {
  return Placer(graph, nodes, mode).run();
}

}  // namespace lw::graph
