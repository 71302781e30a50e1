#pragma once

#include "autotune/expression/syntax.h"
#include "autotune/problem/field.h"
#include "loopwright/autotune/space.h"

namespace loopwright::autotune {

/// A string with an expression, or a plain number.
Expression read_expression(const Field& field);

/// From a T1 file's ConfigurationSpace.
Space read_space(const Field& section);

}  // namespace loopwright::autotune
