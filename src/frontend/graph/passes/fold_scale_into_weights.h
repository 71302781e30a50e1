#pragma once

#include "frontend/graph/graph.h"

namespace lw::graph {

/// Batch-norm folding. Where a contraction with constant weights is followed by constant scales and shifts
/// for each channel, `(sum(x * w) + b) * s + t` becomes `sum(x * (w * s)) + (b * s + t)`. The two new
/// factors are stages that read only constants, so they run once, at load. The arguments stay as they are.
/// Nothing is folded if a weight, scale or shift is huge or not finite: terms that cancel could overflow.
void fold_scale_into_weights(const Graph& graph, Node& node);

}  // namespace lw::graph
