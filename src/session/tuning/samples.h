#pragma once

#include <vector>

#include "session/engine/loaded_model.h"
#include "tuner/measure/paired_timer.h"

namespace lw::tuning {

/// The user's samples as inputs of a model. Other arrays are left out, and one without a name is the model's
/// only input. Refuses a sample that does not fit, by its number.
std::vector<NamedArrays> fitted_samples(const model::Model& model, const std::vector<NamedArrays>& samples);

/// The largest relative L2 error of the float arrays among `expected`. Further `actual` ones do not count.
double relative_error(std::span<const Array> actual, std::span<const Array> expected);

/// Whether a relative error of these outputs means anything: none is NaN, and some float is finite and not
/// zero.
bool are_telling(std::span<const Array> outputs);

/// An executable that is ready to run on some inputs, which must outlive this.
struct BoundRunner {
  BoundRunner(std::shared_ptr<const engine::Executable> executable, const model::Model& model,
              const NamedArrays& inputs);

  engine::Runner runner;
  std::vector<Array> outputs;
};

/// Adds up the milliseconds of a plan's calls, into parts that all plans of a model have.
using Parts = std::function<std::vector<double>(const graph::Plan& plan, std::span<const double> calls)>;
std::vector<double> whole_time(const graph::Plan& plan, std::span<const double> calls);

/// Runs two plans in turns, for `rounds` and then until `seconds` have passed. The timer is only for reading.
measure::PairedTimer time_in_turns(const BoundRunner& incumbent, const BoundRunner& candidate,
                                   const Parts& parts, int rounds, double seconds);

/// A model that the tuner runs on samples. It polls for interrupts.
class SampleRunner {
 public:
  SampleRunner(std::unique_ptr<const model::Model> model, engine::SessionCompiler& compiler);

  std::vector<Array> run(const NamedArrays& sample);
  BoundRunner bind(const NamedArrays& sample);

 private:
  engine::SessionCompiler& compiler_;
  /// Stopped, since its jobs would disturb the timing.
  Background background_;
  engine::LoadedModel loaded_;
};

}  // namespace lw::tuning
