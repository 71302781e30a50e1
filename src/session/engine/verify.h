#pragma once

#include <memory>
#include <span>

#include "session/engine/executable.h"

namespace lw::engine {

struct Verdict {
  loopwright::VerifyResult result;
  /// The elements of the plain plan's outputs. Agreement on those that are not finite shows little.
  int64_t compared = 0;
  int64_t finite = 0;
};

/// Compares an executable with the plain plan of the same graph, to 1e-3 of each tensor's largest value.
/// The plain plan runs without schedules, except for tasks that would take too long that way; the
/// interpreter checks samples of those.
Verdict verify(const std::shared_ptr<const Executable>& optimised, model::ModelPlan plain,
               const Target& target, std::span<const Array* const> inputs);

}  // namespace lw::engine
