#pragma once

#include <functional>

#include "codegen/cpu/kernel.h"
#include "ir/computation.h"
#include "schedule/step.h"

namespace lw {

using KernelBuilder = std::function<Kernel(const Computation&, const Schedule&, const Target&)>;

/// Lowers and compiles.
Kernel build_kernel(const Computation& computation, const Schedule& schedule, const Target& target);

/// The whole of a worker program: serves the LocalMeasurer that started it, and returns the exit status.
int serve_measurements(const KernelBuilder& build = build_kernel);

}  // namespace lw
