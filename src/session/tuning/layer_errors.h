#pragma once

#include "frontend/graph/passes/probe_layers.h"
#include "session/tuning/samples.h"

namespace lw::tuning {

/// A layer, and what its rounding would do to a model's outputs.
struct ProbedLayer {
  std::string name;
  /// That of its node, by which calls know it.
  std::string node;
  bool has_rows = false;
  double reuse = 0;
  double weights = 0;
  /// By format.
  std::array<double, graph::kFormatNames.size()> weight_errors{};
  graph::Spread spread;
  /// The squared relative error of the outputs, for noise of variance 1 in the layer's activations.
  double sensitivity = 0;

  [[nodiscard]] graph::LayerFormat in(graph::Format format) const {
    return {format, spread.least, spread.most};
  }
  /// Infinite for a format that the layer cannot have.
  [[nodiscard]] double squared_error(graph::Format format) const;
};

/// Runs the model on the samples, and then once more for each layer, with noise in that layer alone.
/// `expected` has the outputs for each sample.
std::vector<ProbedLayer> probe(const model::Model& model, engine::SessionCompiler& compiler,
                               std::span<const NamedArrays> samples,
                               std::span<const std::vector<Array>> expected);

/// Has the layers' ranges cover further samples.
void widen_ranges(std::vector<ProbedLayer>& layers, const model::Model& model,
                  engine::SessionCompiler& compiler, std::span<const NamedArrays> samples);

}  // namespace lw::tuning
