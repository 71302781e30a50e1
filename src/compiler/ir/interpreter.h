#pragma once

#include <span>

#include "compiler/ir/computation.h"

namespace lw::inline ir {

/// The meaning of a computation, evaluated plainly and slowly. `arguments` points to the first element of
/// each of `computation.arguments()`. Throws Error if a checked index is out of range.
/// It takes no stage that reads open sizes, and computes a map up to its extents.
void interpret(const Computation& computation, std::span<void* const> arguments);

/// One element of any tensor, computing only the elements that it depends on. Writes nothing.
Scalar interpret_element(const Computation& computation, std::span<void* const> arguments, Symbol tensor,
                         const Shape& index);

}  // namespace lw::inline ir
