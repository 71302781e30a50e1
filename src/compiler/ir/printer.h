#pragma once

#include <string>

#include "ir/computation.h"

namespace lw {

std::string to_text(const Expr& expr);

/// Kernel text, which parses back to the same computation.
std::string to_text(const Computation& computation);

/// The text without extents, strides and integer constants: equal for computations that differ only in shape.
std::string family_text(const Computation& computation);

}  // namespace lw
