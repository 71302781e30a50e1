#pragma once

#include "ir/computation.h"

namespace lw {

/// Batch-norm folding. Where a contraction with constant weights is followed by constant scales and shifts
/// for each channel, `(sum(x * w) + b) * s + t` becomes `sum(x * (w * s)) + (b * s + t)`. The two new
/// factors are stages that read only constants, so they run once, at load. The arguments stay as they are.
void fold_scale_into_weights(Computation& computation);

}  // namespace lw
