#pragma once

#include "loopwright/autotune/space.h"
#include "support/space/expression/syntax.h"
#include "tools/autotune/problem/field.h"

namespace loopwright::autotune {

/// A string with an expression, or a plain number.
lw::space::Expression read_expression(const Field& field);

/// From a T1 file's ConfigurationSpace.
Space read_space(const Field& section);

}  // namespace loopwright::autotune
