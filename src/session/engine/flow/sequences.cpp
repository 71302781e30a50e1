#include <numeric>
#include "frontend/onnx/node_reader.h"
#include "session/engine/flow/host_arrays.h"
#include "session/engine/flow/routine.h"

namespace lw::engine {
namespace {

/// Without a copy of the value, which may be a long sequence.
std::vector<Value> one_result(Value value) {
  std::vector<Value> results;
  results.push_back(std::move(value));
  return results;
}

/// The place that an input names, which counts from the end if it is negative. The last of `places` if it is
/// absent.
Sequence::iterator place_in(RoutineCall& call, size_t input, int64_t places) {
  Sequence& sequence = call.sequence(0);
  const Array* given = call.optional_tensor(input);
  const int64_t stated =
      given != nullptr ? only_element(*given, "the position").cast(DType::I64).integer() : places - 1;
  const int64_t position = stated < 0 ? stated + std::ssize(sequence) : stated;
  if (position < 0 || position >= places)
    fail("the position {} is out of range for a sequence of {}", stated, sequence.size());
  return sequence.begin() + position;
}

void check_member(const Sequence& sequence, const Array& tensor) {
  if (!sequence.empty() && sequence.front().type() != tensor.type())
    fail("a sequence of {} cannot take a tensor of {}", name_of(sequence.front().type()),
         name_of(tensor.type()));
}

std::vector<Value> construct(RoutineCall& call) {
  Sequence sequence;
  while (sequence.size() < call.inputs.size()) {
    check_member(sequence, call.tensor(sequence.size()));
    sequence.push_back(call.tensor(sequence.size()));
  }
  return one_result(std::move(sequence));
}

std::vector<Value> at(RoutineCall& call) { return {*place_in(call, 1, std::ssize(call.sequence(0)))}; }

std::vector<Value> insert(RoutineCall& call) {
  Sequence& sequence = call.sequence(0);
  check_member(sequence, call.tensor(1));
  sequence.insert(place_in(call, 2, std::ssize(sequence) + 1), call.tensor(1));
  return one_result(std::move(sequence));
}

std::vector<Value> erase(RoutineCall& call) {
  Sequence& sequence = call.sequence(0);
  sequence.erase(place_in(call, 1, std::ssize(sequence)));
  return one_result(std::move(sequence));
}

std::vector<Value> length(RoutineCall& call) {
  return {scalar_array(Scalar::from_integer(DType::I64, std::ssize(call.sequence(0))))};
}

std::vector<Value> concatenate(RoutineCall& call) {
  const Sequence& parts = call.sequence(0);
  const auto* axis = call.node.find_attribute<int64_t>("axis");
  if (axis == nullptr || parts.empty()) fail("it needs an axis, and a sequence that is not empty");
  const bool stacks = call.node.attribute_or<int64_t>("new_axis", 0) != 0;
  const size_t dimension = importer::dimension_of(*axis, parts.front().shape().size() + (stacks ? 1 : 0));
  return {stacks ? stack_arrays(parts, dimension) : join_arrays(parts, dimension)};
}

/// The sizes of the parts. One number stands for as many parts of that size as fit, and one for the rest.
Shape split_lengths(const Array* given, int64_t size) {
  Shape lengths;
  if (given == nullptr || given->shape().empty()) {
    const int64_t each = given == nullptr ? 1 : element_of(*given, 0).integer();
    if (each < 1) fail("cannot split into parts of {}", each);
    for (int64_t left = size; left > 0; left -= lengths.back()) lengths.push_back(std::min(each, left));
    return lengths;
  }
  for (int64_t i = 0; i < given->size(); ++i) lengths.push_back(element_of(*given, i).integer());
  const auto fits = [&](int64_t part) { return part >= 0 && part <= size; };
  if (!std::ranges::all_of(lengths, fits) || std::reduce(lengths.begin(), lengths.end()) != size)
    fail("cannot split {} into parts of {}", size, shape_text(lengths));
  return lengths;
}

std::vector<Value> split(RoutineCall& call) {
  const Array& x = call.tensor(0);
  const size_t dimension =
      importer::dimension_of(call.node.attribute_or<int64_t>("axis", 0), x.shape().size());
  const bool drops_axis =
      call.optional_tensor(1) == nullptr && call.node.attribute_or<int64_t>("keepdims", 1) == 0;
  Sequence parts;
  int64_t start = 0;
  for (const int64_t part : split_lengths(call.optional_tensor(1), x.shape()[dimension])) {
    Shape positions(part);
    std::iota(positions.begin(), positions.end(), start);
    parts.push_back(drops_axis ? take_slice(x, dimension, start) : take_slices(x, dimension, positions));
    start += part;
  }
  return one_result(std::move(parts));
}

bool has_input(const RoutineCall& call) {
  return !call.inputs.empty() && !std::holds_alternative<std::monostate>(call.inputs.front());
}

/// An optional value that is present is the value itself.
std::vector<Value> pass_on(RoutineCall& call) {
  return one_result(has_input(call) ? std::move(call.inputs.front()) : Value());
}

std::vector<Value> get_element(RoutineCall& call) {
  if (!has_input(call)) fail("the optional value is absent");
  return pass_on(call);
}

std::vector<Value> has_element(RoutineCall& call) {
  return {scalar_array(Scalar::from_integer(DType::Bool, has_input(call) ? 1 : 0))};
}

}  // namespace

std::vector<Routine> sequence_routines() {
  return {{"ConcatFromSequence", concatenate},
          {"Identity", pass_on},
          {"Optional", pass_on},
          {"OptionalGetElement", get_element},
          {"OptionalHasElement", has_element},
          {"SequenceAt", at},
          {"SequenceConstruct", construct},
          {"SequenceEmpty", construct},
          {"SequenceErase", erase},
          {"SequenceInsert", insert},
          {"SequenceLength", length},
          {"SplitToSequence", split}};
}

}  // namespace lw::engine
