#include "session/tuning/samples.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "session/model/binding.h"
#include "support/base/error.h"
#include "support/base/helper_thread.h"
#include "support/base/interrupt.h"
#include "support/base/stopwatch.h"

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
      // A masked logit, say, must not hide the error of the rest.
      constexpr double kLeastMask = 1e9;
      if (std::abs(right) < kLeastMask || given != right) squares += right * right;
      if (given != right) errors += std::pow(given - right, 2);
    }
    if (!std::isfinite(errors)) return kInfinity;
    if (errors > 0) largest = std::max(largest, std::sqrt(errors / squares));
  }
  return largest;
}

bool are_telling(std::span<const Array> outputs) {
  bool has_norm = false;
  for (const Array& output : outputs) {
    for (int64_t i = 0, count = is_float(output.type()) ? output.size() : 0; i < count; ++i) {
      const double value = Scalar::read(output.type(), output.data(), i).real();
      if (std::isnan(value)) return false;
      has_norm = has_norm || std::isnormal(value);
    }
  }
  return has_norm;
}

BoundRunner::BoundRunner(std::shared_ptr<const engine::Executable> executable, const model::Model& model,
                         const NamedArrays& inputs)
    : runner(std::move(executable)), outputs(runner.bind(model::arrange_inputs(model, inputs))) {}

std::vector<double> whole_time(const graph::Plan& /*plan*/, std::span<const double> calls) {
  return {std::reduce(calls.begin(), calls.end())};
}

measure::PairedTimer time_in_turns(const BoundRunner& incumbent, const BoundRunner& candidate,
                                   const Parts& parts, int rounds, double seconds) {
  const auto turn_of = [&](const engine::Runner& runner) {
    return [&] {
      poll_interrupts();
      const graph::Plan& plan = runner.executable().plan();
      std::vector<double> calls(plan.calls.size());
      // The first run brings back into the caches what the other plan has pushed out.
      interruptibly([&] {
        runner.run();
        runner.time_calls(calls);
      });
      for (double& time : calls) time *= 1e3;
      return parts(plan, calls);
    };
  };
  measure::PairedTimer timer(turn_of(incumbent.runner), turn_of(candidate.runner));
  for (const Stopwatch watch; timer.rounds() < rounds || watch.seconds() < seconds;) timer.add_round();
  return timer;
}

SampleRunner::SampleRunner(std::unique_ptr<const model::Model> model, engine::SessionCompiler& compiler)
    : compiler_(compiler), loaded_(std::move(model), compiler, background_) {
  background_.stop();
}

std::vector<Array> SampleRunner::run(const NamedArrays& sample) {
  poll_interrupts();
  return interruptibly([&] { return loaded_.run(sample); });
}

BoundRunner SampleRunner::bind(const NamedArrays& sample) {
  return {compiler_.compiling([&] { return loaded_.for_inputs(sample); }), loaded_.model(), sample};
}

}  // namespace lw::tuning
