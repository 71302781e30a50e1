#include "session/engine/model_forms.h"
#include <algorithm>
#include "support/base/error.h"

namespace lw::engine {
namespace {

void require_same(const std::string& name, const Value& given, const Array& fixed) {
  const auto bytes = [](const Array& array) { return std::string_view(array.data<char>(), array.bytes()); };
  const auto* array = std::get_if<Array>(&given);
  if (array == nullptr || array->type() != fixed.type() || bytes(*array) != bytes(fixed))
    fail("input '{}' differs from the value that the session was made for", name);
}

void check_places(const model::Model& model, const NamedArrays& inputs, const ModelForms::Places& places) {
  std::set<std::string> taken;
  for (const auto& [output, input] : places) {
    if (std::ranges::count(model.outputs(), output, &TensorInfo::name) == 0)
      fail("the model has no output '{}'", output);
    if (!inputs.contains(input))
      fail("input '{}' is not given, so '{}' cannot take its place", input, output);
    if (!taken.insert(input).second) fail("input '{}' is the place of two outputs", input);
  }
}

}  // namespace

LoadedModel& ModelForms::loaded_as(const Form& form) {
  const auto& [overridden, places] = form;
  if (overridden.empty() && places.empty()) return as_given_;
  const std::lock_guard lock(mutex_);
  std::unique_ptr<LoadedModel>& found = others_[form];
  if (!found) {
    const importer::OnnxModel own = model().onnx()->with_overrides(overridden);
    std::unique_ptr<model::Model> other =
        model().with_onnx(places.empty() ? own : own.with_outputs_in(places));
    // The layers' formats were measured with the weights that these replace.
    if (!overridden.empty()) other = other->with_decisions({});
    found = std::make_unique<LoadedModel>(std::move(other), compiler_, background_);
  }
  return *found;
}

template <typename Inputs>
auto ModelForms::run_with(const Inputs& inputs, const Places& places) {
  const importer::OnnxModel* onnx = model().onnx();
  if (onnx == nullptr || (onnx->overridable().empty() && onnx->given_values().empty()))
    return loaded_as({{}, places}).run(inputs);
  Inputs rest = inputs;
  for (const auto& [name, fixed] : onnx->given_values()) {
    if (const auto given = rest.extract(name)) require_same(name, given.mapped(), fixed);
  }
  std::set<std::string> overridden;
  for (const TensorInfo& weight : onnx->overridable()) {
    if (rest.contains(weight.name)) overridden.insert(weight.name);
  }
  return loaded_as({overridden, places}).run(rest);
}

std::vector<Array> ModelForms::run(const NamedArrays& inputs) { return run_with(inputs, {}); }

std::vector<Value> ModelForms::run(const loopwright::NamedValues& inputs) { return run_with(inputs, {}); }

void ModelForms::run_into(const NamedArrays& inputs, std::span<const Array> outputs) {
  if (outputs.size() != model().outputs().size())
    fail("the model has {} outputs, but is given {} arrays for them", model().outputs().size(),
         outputs.size());
  const auto overlaps = [](const Array& a, const Array& b) {
    return a.data<char>() < b.data<char>() + b.bytes() && b.data<char>() < a.data<char>() + a.bytes();
  };
  bool is_copied = model().onnx() != nullptr;
  for (const Array& output : outputs) {
    for (const Array& other : outputs.first(&output - outputs.data())) {
      if (overlaps(output, other)) fail("the arrays for two outputs overlap");
    }
    for (const auto& [name, input] : inputs) is_copied = is_copied || overlaps(output, input);
  }
  if (!is_copied) return static_cast<void>(as_given_.run(inputs, outputs));
  const std::vector<Array> results = run(inputs);
  for (size_t i = 0; i < outputs.size(); ++i)
    require_fitting_output(model().outputs()[i].name, results[i].type(), results[i].shape(), outputs[i]);
  for (size_t i = 0; i < outputs.size(); ++i)
    std::copy_n(results[i].data<char>(), results[i].bytes(), outputs[i].data<char>());
}

std::vector<Array> ModelForms::run_in_place(const NamedArrays& inputs, const Places& places) {
  check_places(model(), inputs, places);
  const auto is_copied = [&] {
    const std::lock_guard lock(mutex_);
    return model().onnx() == nullptr || compiler_.target().gpu || copied_.contains(places);
  };
  if (!is_copied()) {
    try {
      std::vector<Array> outputs = run_with(inputs, places);
      for (std::ptrdiff_t position = 0; const TensorInfo& output : model().outputs()) {
        if (const auto place = places.find(output.name); place != places.end())
          outputs.insert(outputs.begin() + position, inputs.at(place->second));
        ++position;
      }
      return outputs;
    } catch (const importer::NotInPlace&) {  // NOLINT(bugprone-empty-catch): the outputs are copied instead.
    }
  }

  std::vector<Array> outputs = run(inputs);
  std::vector<std::pair<Array*, const Array*>> copies;
  for (size_t position = 0; position < outputs.size(); ++position) {
    const auto place = places.find(model().outputs()[position].name);
    if (place == places.end()) continue;
    const auto [output, input] = copies.emplace_back(&outputs[position], &inputs.at(place->second));
    if (output->type() != input->type() || output->shape() != input->shape())
      fail("input '{}' is {}{}, so it cannot hold '{}', which is {}{}", place->second, name_of(input->type()),
           shape_text(input->shape()), place->first, name_of(output->type()), shape_text(output->shape()));
  }
  for (const auto& [output, input] : copies) {
    std::copy_n(output->data<char>(), output->bytes(), input->data<char>());
    *output = *input;
  }
  // Only now, since a call whose shapes do not fit says nothing about the model.
  const std::lock_guard lock(mutex_);
  copied_.insert(places);
  return outputs;
}

}  // namespace lw::engine
