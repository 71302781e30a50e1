#include "session/engine/flow/loops.h"
#include <algorithm>
#include "frontend/onnx/node_reader.h"
#include "session/engine/flow/host_arrays.h"

namespace lw::engine {
namespace {

/// Collects the outputs of a body from `first` on, of which each iteration gives one more row.
class Stacks {
 public:
  Stacks(const RoutineCall& call, size_t first)
      : empty_(call.node.bodies.front().empty_stacks), first_(first) {
    if (empty_.size() < first) fail("the body has {} outputs, but needs at least {}", empty_.size(), first);
    rows_.resize(empty_.size() - first);
  }

  [[nodiscard]] size_t size() const { return rows_.size(); }
  [[nodiscard]] Sequence& rows(size_t which) { return rows_[which]; }

  /// Leaves the outputs before `first`.
  void take_from(std::vector<Value>& outputs) {
    for (size_t which = 0; which < rows_.size(); ++which) {
      if (!std::holds_alternative<Array>(outputs[first_ + which]))
        fail("output {} of the body must be a tensor", first_ + which);
      rows_[which].push_back(std::get<Array>(outputs[first_ + which]));
    }
    outputs.resize(first_);
  }

  Array stacked(size_t which, int64_t axis) {
    Sequence& all = rows_[which];
    if (!all.empty()) return stack_arrays(all, importer::dimension_of(axis, all.front().shape().size() + 1));
    const Array& none = empty_[first_ + which];
    Shape shape = none.shape();
    if (shape.size() > 1)
      std::rotate(
          shape.begin(), shape.begin() + 1,
          shape.begin() + 1 + static_cast<std::ptrdiff_t>(importer::dimension_of(axis, shape.size())));
    return {none.type(), shape};
  }

 private:
  const std::vector<Array>& empty_;
  size_t first_;
  std::vector<Sequence> rows_;
};

/// A list with an entry for each of `count` inputs or outputs; zeros if it is not given.
Shape list_for(const RoutineCall& call, std::string_view name, size_t count) {
  Shape list = call.node.attribute_or(name, Shape(count, 0));
  if (list.size() != count) fail("{} needs {} entries, not {}", name, count, list.size());
  return list;
}

}  // namespace

bool truth_of(const Value& condition) {
  const auto* array = std::get_if<Array>(&condition);
  if (array == nullptr || array->type() != DType::Bool || array->size() != 1)
    fail("a condition must be one bool");
  return element_of(*array, 0).integer() != 0;
}

std::vector<Value> run_loop(RoutineCall& call, const RunBody& body) {
  call.inputs.resize(std::max<size_t>(call.inputs.size(), 2));
  const Array* trips = call.optional_tensor(0);
  const int64_t count = trips == nullptr ? INT64_MAX : only_element(*trips, "the trip count").integer();
  // Even then the body may end the loop, as it does in ONNX's reference and in ONNX Runtime.
  if (call.optional_tensor(1) == nullptr) call.inputs[1] = scalar_array(Scalar::from_integer(DType::Bool, 1));

  // The condition, and then the values that each iteration passes to the next.
  std::vector<Value> state(std::make_move_iterator(call.inputs.begin() + 1),
                           std::make_move_iterator(call.inputs.end()));
  Stacks stacks(call, state.size());
  for (int64_t iteration = 0; iteration < count && truth_of(state.front()); ++iteration) {
    if (count > INT32_MAX && iteration == kMaxUnboundedIterations)
      fail("it has no bound, and has not ended after the limit of {} iterations", kMaxUnboundedIterations);
    state.emplace(state.begin(), scalar_array(Scalar::from_integer(DType::I64, iteration)));
    state = body(std::move(state));
    stacks.take_from(state);
  }
  state.erase(state.begin());
  for (size_t which = 0; which < stacks.size(); ++which) state.emplace_back(stacks.stacked(which, 0));
  return state;
}

std::vector<Value> run_scan(RoutineCall& call, const RunBody& body) {
  const auto scanned = static_cast<size_t>(call.node.attribute_or<int64_t>("num_scan_inputs", 0));
  if (scanned < 1 || scanned > call.inputs.size())
    fail("num_scan_inputs must be from 1 to {}", call.inputs.size());
  const size_t carried = call.inputs.size() - scanned;
  const Shape backwards = list_for(call, "scan_input_directions", scanned);
  std::vector<size_t> dimensions;
  Shape lengths;
  for (const int64_t axis : list_for(call, "scan_input_axes", scanned)) {
    const Shape& shape = call.tensor(carried + dimensions.size()).shape();
    lengths.push_back(shape[dimensions.emplace_back(importer::dimension_of(axis, shape.size()))]);
  }
  const int64_t length = lengths.front();
  if (lengths != Shape(scanned, length))
    fail("the scanned inputs have different lengths, {}", shape_text(lengths));

  std::vector<Value> state = ops::part(call.inputs, 0, carried);
  Stacks stacks(call, carried);
  for (int64_t iteration = 0; iteration < length; ++iteration) {
    for (size_t i = 0; i < scanned; ++i)
      state.emplace_back(take_slice(call.tensor(carried + i), dimensions[i],
                                    backwards[i] != 0 ? length - 1 - iteration : iteration));
    state = body(std::move(state));
    stacks.take_from(state);
  }
  const Shape axes = list_for(call, "scan_output_axes", stacks.size());
  const Shape prepends = list_for(call, "scan_output_directions", stacks.size());
  for (size_t which = 0; which < stacks.size(); ++which) {
    if (prepends[which] != 0) std::ranges::reverse(stacks.rows(which));
    state.emplace_back(stacks.stacked(which, axes[which]));
  }
  return state;
}

std::vector<Value> run_sequence_map(RoutineCall& call, const RunBody& body) {
  const size_t length = call.sequence(0).size();
  Stacks stacks(call, 0);
  for (size_t iteration = 0; iteration < length; ++iteration) {
    std::vector<Value> values;
    for (const Value& input : call.inputs) {
      const auto* sequence = std::get_if<Sequence>(&input);
      if (sequence != nullptr && sequence->size() != length)
        fail("the sequences have different lengths, {} and {}", length, sequence->size());
      values.push_back(sequence != nullptr ? Value((*sequence)[iteration]) : input);
    }
    values = body(std::move(values));
    stacks.take_from(values);
  }
  std::vector<Value> outputs;
  outputs.reserve(stacks.size());
  for (size_t which = 0; which < stacks.size(); ++which) outputs.emplace_back(std::move(stacks.rows(which)));
  return outputs;
}

}  // namespace lw::engine
