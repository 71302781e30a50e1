#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tuner/cost/features.h"

namespace lw::cost {

/// A measured program.
struct Sample {
  /// Any number that the programs of one task share.
  std::size_t task = 0;
  Features features;
  /// In any unit, the same throughout a task. 0 if the program failed.
  double throughput = 0;
};

/// Each sample's throughput, as a share of the best of its task: what models predict.
std::vector<float> relative_throughputs(std::span<const Sample> samples);

/// What a program's error counts for. Fast ones matter most, but one that fails must teach something too.
inline float weight_of(float share) { return share > 0.05F ? share : 0.05F; }

/// Predicts how fast programs are.
class Predictor {
 public:
  Predictor() = default;
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  virtual ~Predictor() = default;

  /// Each program's throughput as a share of the best of its task, or else any score that rises with that.
  /// Leaves no thread busy.
  [[nodiscard]] virtual std::vector<float> predict(std::span<const Features> programs) const = 0;
};

/// A predictor that learns during a search. One serves all the tasks of a run.
class CostModel : public Predictor {
 public:
  /// Learns from all the samples so far. Leaves no thread busy.
  virtual void train(std::span<const Sample> samples) = 0;
  /// Whether its predictions are better than chance.
  [[nodiscard]] virtual bool is_informed() const = 0;
};

/// Gradient-boosted trees that score each statement, trained on the sum with faster programs weighing more.
std::unique_ptr<CostModel> make_tree_model(std::uint64_t seed);

/// Scores by the features' own count of cycles, for hardware that no model has been trained on.
std::unique_ptr<Predictor> make_analytic_predictor();

/// Leaves `pretrained` as it is, and adds a few trees that learn where it errs on this machine.
std::unique_ptr<CostModel> make_adapting_model(std::unique_ptr<Predictor> pretrained, std::uint64_t seed);

}  // namespace lw::cost
