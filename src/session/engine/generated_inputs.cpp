#include "session/engine/generated_inputs.h"

#include <random>

#include "session/engine/runner.h"
#include "session/model/binding.h"
#include "support/base/error.h"

namespace lw::engine {
namespace {

Array generate(DType type, const Shape& shape, Floats floats, std::mt19937_64& random) {
  Array array(type, shape);
  std::uniform_real_distribution<double> real(floats == Floats::Positive ? 0.125 : -1, 1);
  for (int64_t i = 0, count = array.size(); i < count; ++i) {
    const Scalar value = is_float(type) ? Scalar::from_real(type, real(random))
                                        : Scalar::from_integer(type, static_cast<int64_t>(random() % 2));
    value.write(array.data(), i);
  }
  return array;
}

void run_once(Runner& runner, const model::Model& model, const NamedArrays& inputs) {
  const std::vector<Array> outputs = runner.bind(model::arrange_inputs(model, inputs));
  runner.run();
}

bool runs(Runner& runner, const model::Model& model, const NamedArrays& inputs) {
  try {
    run_once(runner, model, inputs);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

NamedArrays complete_inputs(const model::Model& model, const Options& options, NamedArrays given,
                            Floats floats) {
  const std::vector<Shape> shapes = model::bind_shapes(model, options, given);
  for (size_t position = 0; position < shapes.size(); ++position) {
    const TensorInfo& input = model.inputs()[position];
    std::mt19937_64 random(position);
    if (!given.contains(input.name))
      given.emplace(input.name, generate(input.type, shapes[position], floats, random));
  }
  return given;
}

void bring_indices_into_range(const model::Model& model, const std::shared_ptr<const Executable>& executable,
                              const NamedArrays& given, NamedArrays& all) {
  NamedArrays suspects = all;
  std::erase_if(suspects, [&](const auto& input) {
    return given.contains(input.first) || is_float(input.second.type());
  });
  if (suspects.empty()) return;
  Runner runner(executable);
  if (runs(runner, model, all)) return;

  for (const auto& [name, array] : suspects) all.at(name) = Array(array.type(), array.shape());
  run_once(runner, model, all);
  // The others get their values back, since a mask of zeros would hide most of a network.
  for (auto& [name, array] : suspects) {
    std::swap(all.at(name), array);
    if (!runs(runner, model, all)) std::swap(all.at(name), array);
  }
}

}  // namespace lw::engine
