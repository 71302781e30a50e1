#pragma once

#include <vector>

#include "session/engine/loaded_model.h"

namespace lw::tuning {

/// The user's samples as inputs of a model. Other arrays are left out, and one without a name is the model's
/// only input. Refuses a sample that does not fit, by its number.
std::vector<NamedArrays> fitted_samples(const model::Model& model, const std::vector<NamedArrays>& samples);

/// The largest relative L2 error of the float arrays among `expected`. Further `actual` ones do not count.
double relative_error(std::span<const Array> actual, std::span<const Array> expected);

/// A model that the tuner runs on samples. It polls for interrupts.
class SampleRunner {
 public:
  SampleRunner(std::unique_ptr<const model::Model> model, engine::SessionCompiler& compiler);

  std::vector<Array> run(const NamedArrays& sample);
  /// Bound to a sample, which must outlive it.
  struct Bound {
    engine::Runner runner;
    std::vector<Array> outputs;
  };
  Bound bind(const NamedArrays& sample);

 private:
  engine::SessionCompiler& compiler_;
  /// Stopped, since its jobs would disturb the timing.
  Background background_;
  engine::LoadedModel loaded_;
};

}  // namespace lw::tuning
