#pragma once

#include "compiler/ir/computation.h"

// A point is one evaluation of a stage's values.

namespace lw::measure {

/// The points in one run.
double points_in(const Computation& computation);

/// Roughly, the points that one element of a tensor depends on.
double points_behind_element(const Computation& computation, Symbol tensor);

}  // namespace lw::measure
