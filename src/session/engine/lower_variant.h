#pragma once

#include "compiler/lower/lower.h"

namespace lw::engine {

/// Lowers `variant`, which is `written` or one of its variants. Another variant comes with its guard, and
/// with the computation as written for when that fails; both have their default schedules.
lower::Program lower_variant(const Computation& written, const Computation& variant, const Schedule& schedule,
                             const Target& target);

}  // namespace lw::engine
