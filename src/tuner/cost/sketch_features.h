#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/schedule/sketch.h"
#include "tuner/cost/features.h"

namespace lw::cost {

/// The features of a sketch's points, with nothing for one whose schedule is refused. Large batches are the
/// quickest: they share the steps before the first hole, and spread over the target's threads, which have
/// all ended when it returns.
std::vector<std::optional<Features>> features_of(const Computation& computation, const Sketch& sketch,
                                                 std::span<const autotune::Point> points,
                                                 const Target& target, bool cold_weights);

}  // namespace lw::cost
