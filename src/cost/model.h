#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cost/features.h"

namespace lw {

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

/// Predicts how fast programs are. One model serves all the tasks of a run.
class CostModel {
 public:
  CostModel() = default;
  CostModel(const CostModel&) = delete;
  CostModel& operator=(const CostModel&) = delete;
  virtual ~CostModel() = default;

  /// Learns from all the samples so far. Leaves no thread busy.
  virtual void train(std::span<const Sample> samples) = 0;
  /// Whether its predictions are better than chance.
  [[nodiscard]] virtual bool is_informed() const = 0;
  /// Each program's throughput, as a share of the best of its task.
  [[nodiscard]] virtual std::vector<float> predict(std::span<const Features> programs) const = 0;
};

/// Gradient-boosted trees that score each statement, trained on the sum with faster programs weighing more.
std::unique_ptr<CostModel> make_tree_model(std::uint64_t seed);

}  // namespace lw
