#pragma once

#include "compiler/ir/computation.h"

namespace lw::graph {

/// Where a softmax weighs the terms of a sum, divides that sum by the softmax's total, in place of each of
/// the far more numerous weights.
void divide_after_product(Computation& computation);

}  // namespace lw::graph
