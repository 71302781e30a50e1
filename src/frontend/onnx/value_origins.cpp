#include "frontend/onnx/value_origins.h"
#include <algorithm>
#include "frontend/onnx/operators.h"

namespace lw::importer {

ValueOrigins::ValueOrigins(const ModelFile& file) {
  for (const auto& [name, data] : file.initializers) facts_.emplace(name, Facts{Kind::Constants});
  for (const loopwright::TensorInfo& input : file.inputs) {
    const Facts& facts = facts_[input.name] = {Kind::Data, true, input.is_sequence, input.is_optional};
    if (!facts.is_tensor() && cause_.empty()) cause_ = fmt::format("the input {:?}", input.name);
  }
  follow(file.main);
}

ValueOrigins::Facts ValueOrigins::facts_of(const std::vector<std::string>& names, size_t position) const {
  return position < names.size() && !names[position].empty() ? facts_.at(names[position])
                                                             : Facts{Kind::Constants};
}

bool ValueOrigins::follow(const Body& body) {
  bool is_cut = false;
  for (const FileNode& node : body.nodes) {
    if (!follow(node)) continue;
    is_cut = true;
    if (cause_.empty()) cause_ = node.op == kRandomKey ? "a random operator" : describe(node);
  }
  return is_cut;
}

bool ValueOrigins::follow_bodies(const FileNode& node) {
  bool is_cut = false;
  for (const Body& body : node.bodies) {
    for (size_t position = 0; position < body.inputs.size(); ++position) {
      // Only a Loop passes on anything but tensors.
      const Facts first = node.op == "Loop" ? facts_of(node.inputs, position) : Facts();
      facts_[body.inputs[position]] = {Kind::Data, false, first.is_sequence, first.is_optional, true};
    }
    is_cut = follow(body) || is_cut;
    for (size_t position = 0; position < body.outputs.size(); ++position)
      is_cut = is_cut || !facts_of(body.outputs, position).is_tensor();
  }
  return is_cut;
}

bool ValueOrigins::follow(const FileNode& node) {
  const Operator& op = *find_operator(node.op);
  const bool has_cut_body = follow_bodies(node);

  Facts result{node.bodies.empty() ? Kind::Constants : Kind::Sizes};
  bool needs_data = false;
  bool needs_computed_data = false;
  for (size_t position = 0; position < node.inputs.size(); ++position) {
    const Facts input = facts_of(node.inputs, position);
    const bool is_unread = std::ranges::count(op.unread_inputs, position) > 0;
    const bool decides = input.kind == Kind::Data && std::ranges::count(op.constant_inputs, position) > 0;
    result.kind = std::max(result.kind, is_unread ? std::min(input.kind, Kind::Sizes) : input.kind);
    result.has_sizes_from_data = result.has_sizes_from_data || input.has_sizes_from_data || decides;
    needs_data = needs_data || decides;
    needs_computed_data = needs_computed_data || (decides && !input.is_input);
  }

  // A graph sorts in rounds, whose number follows the room of an open size. Sizes from data have much room.
  const bool is_step = node.op == "If" ? needs_data || has_cut_body
                                       : !op.import || (node.op == "TopK" && result.has_sizes_from_data) ||
                                             (node.op == "Identity" && !facts_of(node.inputs, 0).is_tensor());
  if (is_step) steps_.insert(&node);
  for (size_t output = 0; output < node.outputs.size(); ++output) {
    Facts own = is_step ? result_of_step(node, output) : result;
    for (const Body& branch : node.bodies)
      own.kind = std::max(own.kind, facts_of(branch.outputs, output).kind);
    facts_[node.outputs[output]] = own;
  }
  return is_step || needs_computed_data;
}

ValueOrigins::Facts ValueOrigins::result_of_step(const FileNode& node, size_t output) const {
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, node.op) > 0;
  };
  Facts passed;
  if (is({"Identity", "Optional", "OptionalGetElement"})) passed = facts_of(node.inputs, 0);
  if (is({"If", "Loop"})) passed = facts_of(node.bodies.front().outputs, is({"Loop"}) ? output + 1 : output);
  return {.is_sequence = passed.is_sequence || is({"SequenceConstruct", "SequenceEmpty", "SequenceErase",
                                                   "SequenceInsert", "SequenceMap", "SplitToSequence"}),
          .is_optional = is({"Optional"}) || (passed.is_optional && !is({"OptionalGetElement"})),
          .has_sizes_from_data = !is({kRandomKey})};
}

}  // namespace lw::importer
