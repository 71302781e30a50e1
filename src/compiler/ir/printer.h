#pragma once

#include <string>

#include "compiler/ir/computation.h"

namespace lw::inline ir {

std::string to_text(const Expr& expr);

/// Kernel text, which parses back to the same computation.
std::string to_text(const Computation& computation);

/// The text without extents, strides and integer constants: equal for computations that differ only in shape.
std::string family_text(const Computation& computation);

}  // namespace lw::inline ir
