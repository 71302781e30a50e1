#include "session/engine/loaded_model.h"
#include "session/engine/fixed_plan.h"
#include "session/engine/generated_inputs.h"
#include "session/model/binding.h"

namespace lw::engine {
namespace {

std::vector<Array> tensors_of(std::vector<Value> values,
                              const std::vector<loopwright::TensorInfo>& declared) {
  std::vector<Array> arrays;
  for (Value& value : values) {
    if (!std::holds_alternative<Array>(value))
      fail("the output {:?} is not a tensor, so the model runs only from Python or through run_values",
           declared[arrays.size()].name);
    arrays.push_back(std::get<Array>(std::move(value)));
  }
  return arrays;
}

}  // namespace

LoadedModel::LoadedModel(std::unique_ptr<const model::Model> model, SessionCompiler& compiler,
                         Background& background)
    : model_(std::move(model)),
      compiler_(compiler),
      variations_(model::input_variations(*model_, compiler.options())) {
  for (const model::Variations& each : variations_) variations_by_address_.push_back(&each);
  if (model_->flow() != nullptr) {
    flow_.emplace(*model_, compiler, background, std::random_device()());
  } else {
    dispatcher_.emplace(*model_, compiler, background);
  }
}

std::vector<Array> LoadedModel::run(const NamedArrays& inputs, std::span<const Array> into) {
  if (flow_) return tensors_of(run(loopwright::NamedValues(inputs.begin(), inputs.end())), model_->outputs());
  const std::vector<const Array*> arrays = model::arrange_inputs(*model_, inputs);
  const auto [executable, open_sizes] = dispatcher_->find(arrays, variations_by_address_);
  return executable->run(arrays, open_sizes, into);
}

std::vector<Value> LoadedModel::run(const loopwright::NamedValues& inputs) {
  if (flow_) return flow_->run(model::arrange_values(*model_, inputs), variations_);
  NamedArrays arrays;
  for (const auto& [name, value] : inputs) {
    if (!std::holds_alternative<Array>(value)) fail("input '{}' must be a tensor", name);
    arrays.emplace_hint(arrays.end(), name, std::get<Array>(value));
  }
  std::vector<Array> outputs = run(arrays);
  return {std::make_move_iterator(outputs.begin()), std::make_move_iterator(outputs.end())};
}

void LoadedModel::compile_ahead() {
  const Options& options = compiler_.options();
  if (!model::settles_plan(*model_, options)) return;
  if (!flow_) return static_cast<void>(for_options());
  if (options.ranges.empty()) return;
  try {
    // A piece is compiled when a run first comes to it.
    run(complete_inputs(*model_, options, {}));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): generated inputs need not suit the model.
  }
  flow_->restart_random_numbers();
}

std::shared_ptr<const Executable> LoadedModel::for_options() {
  const Options& options = compiler_.options();
  if (flow_) return for_inputs(complete_inputs(*model_, options, {}));
  // A GPU's code has no open sizes.
  if (!options.ranges.empty() && !compiler_.target().gpu) return dispatcher_->declared()->executable();
  return dispatcher_->exact(model::key_of(model::bind_shapes(*model_, options, {})), {})->executable();
}

std::shared_ptr<const Executable> LoadedModel::for_inputs(const NamedArrays& inputs) {
  if (flow_ || !compiler_.options().ranges.empty())
    return compiler_.compile(fixed_plan(*model_, compiler_.options(), inputs));
  model::bind_shapes(*model_, compiler_.options(), inputs);
  return dispatcher_
      ->exact(model::key_of(model::arrange_inputs(*model_, inputs), model_->shape_deciding_inputs()), inputs)
      ->executable();
}

}  // namespace lw::engine
