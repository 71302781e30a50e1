#pragma once

#include <functional>
#include <span>

#include "compiler/lower/lower.h"

namespace lw::measure {

/// Lowers `variant`, which is the computation as `written` or another algorithm for it. Only the second
/// gets a guard. Called on several threads at once.
using Lowering = std::function<lower::Program(const Computation& written, const Computation& variant,
                                              const Schedule& schedule, const Target& target)>;

/// The whole of a worker program: serves the LocalMeasurer that started it, and returns the exit status.
int serve_measurements(std::span<char* const> arguments, const Lowering& lower);

}  // namespace lw::measure
