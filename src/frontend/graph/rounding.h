#pragma once

#include "frontend/graph/layers.h"

// How each format rounds a layer's operands.

namespace lw::graph {

inline bool has_integer_arithmetic(Format format) { return format >= Format::I16; }

/// Activations become `round(x / step) + zero`, between `least` and `most`.
struct Grid {
  DType type;
  int least;
  int most;
  int zero;
  /// For a row that is scaled in each run: the step over the row's largest magnitude.
  double step;
};

/// For a format with integer arithmetic.
Grid grid_of(const LayerFormat& format, bool has_rows);

/// A layer's weights, which get a scale for each channel.
class LayerWeights {
 public:
  LayerWeights(const Graph& graph, ValueId weights, const Layer& layer);
  LayerWeights(const LayerWeights&) = delete;
  LayerWeights& operator=(const LayerWeights&) = delete;
  ~LayerWeights();

  /// The norm of what a format's rounding adds to them, over their own. Infinite if it cannot hold them.
  [[nodiscard]] double relative_error(Format format) const;

  struct Rounded {
    Array integers;
    /// They broadcast to the integers.
    Array scales;
  };
  /// For a format whose weights are integers. With `Format::I16`, no sum of their products overflows 32 bits.
  [[nodiscard]] Rounded rounded(Format format) const;

 private:
  struct Channel {
    float largest = 0;
    double magnitudes = 0;
    double squares = 0;
  };

  [[nodiscard]] int64_t depth() const { return elements_.size() / std::ssize(channels_); }
  [[nodiscard]] double step_of(const Channel& channel, Format format) const;
  /// Calls `visit` with the position of each element, and that of its channel.
  void for_each(const auto& visit) const;

  Array elements_;
  Shape channel_shape_;
  std::vector<Channel> channels_;
  /// How many elements in a row have one channel.
  int64_t run_ = 1;
};

}  // namespace lw::graph
