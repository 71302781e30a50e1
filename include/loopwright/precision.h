#pragma once

#include <string>
#include <vector>

namespace loopwright {

/// What tuning within a tolerance has chosen for one convolution or matrix product.
struct LayerPrecision {
  /// That of its node.
  std::string name;
  /// "f32", "bf16", "f16 weights", "int8 weights", "int16", "int8" or "int8, 7-bit weights".
  std::string format;
  /// With the pointwise work before it: in f32, and in its format.
  double f32_ms = 0;
  double ms = 0;
  /// An estimate of the relative error that it alone adds to the outputs.
  double error = 0;
  /// The range of its input on the samples.
  double least = 0;
  double most = 0;

  friend bool operator==(const LayerPrecision&, const LayerPrecision&) = default;
};

struct TunedPrecision {
  double tolerance = 0;
  /// The largest relative L2 error of any float output on any sample, those held back included.
  double error = 0;
  /// Over the same model in f32.
  double speedup = 1;
  std::vector<LayerPrecision> layers;

  friend bool operator==(const TunedPrecision&, const TunedPrecision&) = default;
};

}  // namespace loopwright
