#include "session/tuning/samples.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "session/model/binding.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "support/base/interrupt.h"

namespace lw::tuning {

std::vector<NamedArrays> fitted_samples(const model::Model& model, const std::vector<NamedArrays>& samples) {
  std::vector<NamedArrays> fitted;
  for (const NamedArrays& sample : samples) {
    NamedArrays& own = fitted.emplace_back();
    for (const TensorInfo& input : model.inputs()) {
      auto array = sample.find(input.name);
      if (array == sample.end() && model.inputs().size() == 1) array = sample.find("");
      if (array != sample.end()) own.emplace(input.name, array->second);
    }
    try {
      model::arrange_values(model, {own.begin(), own.end()});
    } catch (const Error& error) {
      fail("sample {} of {}: {}", fitted.size(), samples.size(), error.what());
    }
  }
  return fitted;
}

double relative_error(std::span<const Array> actual, std::span<const Array> expected) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  double largest = 0;
  for (size_t output = 0; output < expected.size(); ++output) {
    const Array& wanted = expected[output];
    if (!is_float(wanted.type())) continue;
    if (actual[output].shape() != wanted.shape()) return kInfinity;
    double squares = 0;
    double errors = 0;
    for (int64_t i = 0, count = wanted.size(); i < count; ++i) {
      const double right = Scalar::read(wanted.type(), wanted.data(), i).real();
      const double given = Scalar::read(wanted.type(), actual[output].data(), i).real();
      // A masked logit, say, must stay as it is, and must not hide the error of the rest.
      if (std::isfinite(right)) squares += right * right;
      if (given != right && !(std::isnan(given) && std::isnan(right))) errors += std::pow(given - right, 2);
    }
    if (!std::isfinite(errors)) return kInfinity;
    if (errors > 0) largest = std::max(largest, std::sqrt(errors / squares));
  }
  return largest;
}

SampleRunner::SampleRunner(std::unique_ptr<const model::Model> model, engine::SessionCompiler& compiler)
    : compiler_(compiler), loaded_(std::move(model), compiler, background_) {
  background_.stop();
}

std::vector<Array> SampleRunner::run(const NamedArrays& sample) {
  poll_interrupts();
  return interruptibly([&] { return loaded_.run(sample); });
}

SampleRunner::Bound SampleRunner::bind(const NamedArrays& sample) {
  engine::Runner runner(compiler_.compiling([&] { return loaded_.for_inputs(sample); }));
  std::vector<Array> outputs = runner.bind(model::arrange_inputs(loaded_.model(), sample));
  return {std::move(runner), std::move(outputs)};
}

}  // namespace lw::tuning
