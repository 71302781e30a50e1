#pragma once

#include "frontend/rewrite/language/term.h"

// Types follow from the inputs' alone: a function's parameters get theirs from the data that it is applied
// to. Both functions throw Error, which names the primitive, if the arguments do not fit it.

namespace lw::rise {

/// Of a primitive's function. `data` has the types of the other children.
std::vector<Type> parameter_types(const Label& label, std::span<const Type> data);

/// Of any node but a variable or an input. `number` is the type of the program's numbers.
Type result_type(const Label& label, std::span<const Type> children, DType number);

/// Throws Error if an integer type cannot hold the literal.
void check_fits(DType number, double literal);

}  // namespace lw::rise
