#pragma once

#include "frontend/graph/layers.h"

namespace lw::graph {

/// What a run is given for a layer, in an input of two f32: the noise to add to its activations.
struct Noise {
  /// A share of each value, which is the same all along a feature. Rounded weights do much the same.
  float relative = 0;
  float absolute = 0;
};

/// What a run tells of a layer's activations, in an output of four f32.
struct Spread {
  float least = 0;
  float most = 0;
  float mean_square = 0;
  /// Of the rows' largest magnitudes, if it has rows.
  float mean_square_of_peaks = 0;
};

inline constexpr int64_t kNoiseNumbers = sizeof(Noise) / sizeof(float);
inline constexpr int64_t kSpreadNumbers = sizeof(Spread) / sizeof(float);

/// Adds one such input and one such output to the graph for each name, in their order.
std::vector<Node> probe_layers(Graph& graph, std::vector<Node> nodes, const std::vector<std::string>& names);

}  // namespace lw::graph
