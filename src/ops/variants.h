#pragma once

#include "ir/computation.h"

namespace lw {

/// A computation with canonical names, followed by the other algorithms that give its results.
Task with_variants(Computation computation);

}  // namespace lw
