#pragma once

#include "compiler/target/target.h"
#include "tools/report/findings.h"

namespace lw::report {

/// Compiles two small kernels, and runs each on all the target's threads for a fraction of a second.
Roofs measure_roofs(const Target& target);

}  // namespace lw::report
