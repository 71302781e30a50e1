#pragma once

#include <memory>
#include <span>

#include "session/executable.h"

namespace lw {

/// Compares an executable with the plain plan of the same graph, to 1e-3 of each tensor's largest value.
/// The plain plan runs without schedules, except for tasks that would take too long that way; the
/// interpreter checks samples of those.
loopwright::VerifyResult verify(const std::shared_ptr<const Executable>& optimised, ModelPlan plain,
                                const Target& target, std::span<const Array* const> inputs);

}  // namespace lw
