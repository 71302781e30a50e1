// Has a run write only the new rows of a cache, in the caller's memory.
//
//   present = Concat(past, rows)  =>  past[length : length + count] = rows

#include <algorithm>
#include "frontend/graph/edit.h"
#include "support/base/error.h"

namespace lw::graph {
namespace {

/// What a value is a conversion of; otherwise the value itself.
ValueId before_conversion(const std::vector<Node>& nodes, ValueId value) {
  const auto node = std::ranges::find(nodes, value, &Node::output);
  if (node == nodes.end() || node->computation() == nullptr || node->computation()->stages.size() != 1)
    return value;
  const Stage& stage = node->computation()->stages.front();
  const Expr& element = stage.values.front();
  const bool converts = !stage.reduction && element.op() == Op::Cast && element.arg(0).is_load() &&
                        element.arg(0).args() == vars_of(stage.axes);
  return converts ? node->inputs.front() : value;
}

Node conversion(const Graph& graph, const Node& on_behalf_of, ValueId from, ValueId to) {
  Computation computation = copy_of(graph.value(from));
  Expr& element = computation.stages.back().values.front();
  element = Expr::cast(computation.tensors.back().type = graph.value(to).type, element);
  return {on_behalf_of.origins, std::move(computation), {from}, to};
}

}  // namespace

void Graph::note_update(ValueId result, InPlaceUpdate update, std::vector<ValueId> inputs) {
  updates_.try_emplace(result, Node{{}, std::move(update), std::move(inputs), result});
}

void Graph::put_in_place(const State& state) {
  // An operator works on a cache of f16 in f32.
  const ValueId updated =
      is_half(value(state.before).type) ? before_conversion(nodes_, state.after) : state.after;
  const auto base_of = [&](const Node& update) {
    return updated == state.after ? update.inputs.front() : before_conversion(nodes_, update.inputs.front());
  };
  const auto noted = updates_.find(updated);
  if (noted == updates_.end() || base_of(noted->second) != state.before ||
      std::ranges::count(nodes_, updated, &Node::output) == 0 ||
      value(state.after).type != value(state.before).type)
    fail("{:?} is not just {:?} with some new rows", value(state.after).name, value(state.before).name);

  Node update = noted->second;
  update.origins = std::ranges::find(nodes_, updated, &Node::output)->origins;
  update.inputs.front() = state.before;
  update.output = state.after;
  const auto size = [&](ValueId id) { return value(id).tensor_type().size(update.update()->dimension); };
  if (std::ranges::count(inputs_, state.before) > 0 &&
      !decide(equal(size(state.before), size(state.after)), update.origins.front()))
    fail("{:?} has no room for {:?}", value(state.before).name, value(state.after).name);

  std::vector<Node> replacement{update};
  if (updated != state.after) {
    const ValueId wide_rows = update.inputs[1];
    update.inputs[1] = add_value(
        {.type = value(state.before).type, .shape = value(wide_rows).shape, .open = value(wide_rows).open});
    replacement = {conversion(*this, update, wide_rows, update.inputs[1]), update,
                   conversion(*this, update, state.after, updated)};
    nodes_.erase(std::ranges::find(nodes_, state.after, &Node::output));
  }
  nodes_.insert(nodes_.erase(std::ranges::find(nodes_, updated, &Node::output)), replacement.begin(),
                replacement.end());
}

void Graph::update_in_place(const std::vector<State>& states) {
  if (states.empty()) return;
  for (const State& state : states) put_in_place(state);
  for (size_t position = 0; position < nodes_.size(); ++position) {
    if (std::optional<size_t>& widening = values_[nodes_[position].output].widening) widening = position;
  }

  // Only now is it known what the other updates read.
  const std::vector<int> uses = count_uses(*this, live_nodes(*this, nodes_));
  for (const auto& [before, after] : states) {
    if (uses[before] > 1 && !std::ranges::find(nodes_, after, &Node::output)->update()->appends)
      fail("{:?} would overwrite {:?}, which is still needed", value(after).name, value(before).name);
  }
}

}  // namespace lw::graph
