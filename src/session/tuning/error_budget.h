#pragma once

#include <vector>

#include "frontend/graph/layers.h"

namespace lw::tuning {

/// One way to compute a layer.
struct LayerOption {
  graph::Format format = graph::Format::F32;
  double ms = 0;
  /// What it adds to the square of the outputs' relative error. The roundings of layers are independent, so
  /// these add up.
  double squared_error = 0;
};

/// An option for each layer, such that their squared errors stay within a budget, and are spent where they
/// buy most time. Each layer has an option without error.
std::vector<LayerOption> spend(double budget, const std::vector<std::vector<LayerOption>>& layers);

}  // namespace lw::tuning
