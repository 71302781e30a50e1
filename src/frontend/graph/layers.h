#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "frontend/graph/graph.h"

namespace lw::graph {

/// A product of f32 activations and constant weights, whose precision the tuner may lower.
struct Layer {
  /// That of its node, with a number after it for any but the node's first product.
  std::string name;
  /// Among the nodes that it was found in.
  size_t node;
  /// Among that node's inputs.
  size_t activations;
  size_t weights;
  /// The dimension of the activations that the weights mix.
  size_t features;
  /// Whether that is their last and the only one summed over, so that each row can have a scale of its own.
  bool has_rows;
  /// The dimensions of the weights that are not summed over, from the first up to the last.
  size_t first_channel;
  size_t end_channel;
  /// How many products each weight is in.
  double reuse;
};

std::vector<Layer> find_layers(const Graph& graph, const std::vector<Node>& nodes);

enum class Format : std::uint8_t {
  F32,
  BF16,
  /// These two narrow only what is stored. The arithmetic stays in f32.
  F16Weights,
  I8Weights,
  I16,
  I8,
  /// With weights of 7 bits, two of whose products fit the 16 bits of `vpmaddubsw`.
  I7,
};

inline constexpr std::array<std::string_view, 7> kFormatNames{
    "f32", "bf16", "f16 weights", "int8 weights", "int16", "int8", "int8, 7-bit weights"};

inline std::string_view name_of(Format format) { return kFormatNames.at(static_cast<size_t>(format)); }

/// How one layer is computed.
struct LayerFormat {
  Format format = Format::F32;
  /// The range that integers must cover, unless each row of the activations is scaled in each run.
  double least = 0;
  double most = 0;

  friend bool operator==(const LayerFormat&, const LayerFormat&) = default;
};

/// By the layers' names. Any other layer stays in f32.
using LayerFormats = std::map<std::string, LayerFormat>;

}  // namespace lw::graph
