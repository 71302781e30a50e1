#include "session/tuning/layer_errors.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "frontend/graph/edit.h"
#include "frontend/graph/rounding.h"
#include "support/base/stopwatch.h"

namespace lw::tuning {
namespace {

using graph::Format;

/// Once the noisy runs have taken so long, they go on to no further sample.
constexpr double kEnoughSeconds = 3;

/// The noise in a layer's activations that does as much to its results as a format's rounding.
graph::Noise noise_like(const ProbedLayer& layer, Format format) {
  const double deviation_of_rounding = 1 / std::sqrt(12.0);
  const double of_weights = layer.weight_errors.at(static_cast<size_t>(format));
  if (!has_integer_arithmetic(format))
    return {static_cast<float>(of_weights * std::sqrt(format == Format::BF16 ? 2 : 1)), 0};
  const double step = graph::grid_of(layer.in(format), layer.has_rows).step *
                      (layer.has_rows ? std::sqrt(layer.spread.mean_square_of_peaks) : 1);
  return {static_cast<float>(of_weights), static_cast<float>(step * deviation_of_rounding)};
}

double variance_of(const graph::Noise& noise, const graph::Spread& spread) {
  return (std::pow(noise.relative, 2) * spread.mean_square) + std::pow(noise.absolute, 2);
}

std::vector<ProbedLayer> layers_of(const graph::Graph& graph) {
  const std::vector<graph::Node> nodes = live_nodes(graph, graph.nodes());
  std::vector<ProbedLayer> layers;
  for (const graph::Layer& layer : find_layers(graph, nodes)) {
    const graph::Node& node = nodes[layer.node];
    const graph::ValueId id = node.inputs[layer.weights];
    layers.push_back({layer.name, node.origins.front().name, layer.has_rows, layer.reuse,
                      static_cast<double>(element_count(graph.value(id).shape))});
    const graph::LayerWeights weights(graph, id, layer);
    for (size_t format = 0; double& error : layers.back().weight_errors)
      error = weights.relative_error(static_cast<Format>(format++));
  }
  return layers;
}

class Prober {
 public:
  Prober(const model::Model& model, engine::SessionCompiler& compiler, std::vector<ProbedLayer>& layers)
      : layers_(layers), runner_(model.with_decisions({.probed = names_of(layers)}), compiler) {}

  /// Widens the ranges, and takes the means anew.
  void measure_spreads(std::span<const NamedArrays> samples) {
    std::vector<float> counts(layers_.size());
    for (const NamedArrays& sample : samples) {
      const std::vector<Array> outputs = runner_.run(with_noise(sample, 0, {}));
      for (size_t layer = 0; layer < layers_.size(); ++layer) {
        graph::Spread seen;
        std::memcpy(&seen, outputs[outputs.size() - layers_.size() + layer].data(), sizeof seen);
        if (!std::isfinite(seen.mean_square)) continue;
        graph::Spread& all = layers_[layer].spread;
        const float share = 1 / ++counts[layer];
        all = {std::min(all.least, seen.least), std::max(all.most, seen.most),
               std::lerp(all.mean_square, seen.mean_square, share),
               std::lerp(all.mean_square_of_peaks, seen.mean_square_of_peaks, share)};
      }
    }
  }

  /// With noise as strong as that of 8 bits, which is far above that of f32, but still acts linearly.
  void measure_sensitivities(std::span<const NamedArrays> samples,
                             std::span<const std::vector<Array>> expected) {
    const Stopwatch watch;
    size_t used = 0;
    for (; used < samples.size() && (used == 0 || watch.seconds() < kEnoughSeconds); ++used) {
      for (size_t position = 0; position < layers_.size(); ++position) {
        ProbedLayer& layer = layers_[position];
        const graph::Noise noise = noise_like(layer, Format::I8);
        const double error =
            relative_error(runner_.run(with_noise(samples[used], position, noise)), expected[used]);
        layer.sensitivity += error * error / variance_of(noise, layer.spread);
      }
    }
    for (ProbedLayer& layer : layers_) layer.sensitivity /= static_cast<double>(used);
  }

 private:
  static std::vector<std::string> names_of(const std::vector<ProbedLayer>& layers) {
    std::vector<std::string> names(layers.size());
    std::ranges::transform(layers, names.begin(), &ProbedLayer::name);
    return names;
  }

  [[nodiscard]] NamedArrays with_noise(NamedArrays sample, size_t noisy, const graph::Noise& noise) const {
    for (size_t layer = 0; layer < layers_.size(); ++layer) {
      const graph::Noise own = layer == noisy ? noise : graph::Noise();
      const Array array(DType::F32, {graph::kNoiseNumbers});
      std::memcpy(array.data(), &own, sizeof own);
      sample.emplace(model::probe_name(layer), array);
    }
    return sample;
  }

  std::vector<ProbedLayer>& layers_;
  SampleRunner runner_;
};

}  // namespace

double ProbedLayer::squared_error(Format format) const {
  if (format == Format::F32) return 0;
  // Activations that were never anything but zero tell nothing of what rounding would do to others.
  const double error =
      spread.mean_square > 0 ? sensitivity * variance_of(noise_like(*this, format), spread) : NAN;
  return std::isnan(error) ? std::numeric_limits<double>::infinity() : error;
}

std::vector<ProbedLayer> probe(const model::Model& model, engine::SessionCompiler& compiler,
                               std::span<const NamedArrays> samples,
                               std::span<const std::vector<Array>> expected) {
  std::vector<ProbedLayer> layers =
      compiler.compiling([&] { return layers_of(model.graph_for(samples.front())); });
  if (layers.empty()) return layers;
  Prober prober(model, compiler, layers);
  prober.measure_spreads(samples);
  prober.measure_sensitivities(samples, expected);
  return layers;
}

void widen_ranges(std::vector<ProbedLayer>& layers, const model::Model& model,
                  engine::SessionCompiler& compiler, std::span<const NamedArrays> samples) {
  Prober(model, compiler, layers).measure_spreads(samples);
}

}  // namespace lw::tuning
