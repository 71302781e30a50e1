#pragma once

#include <string>

#include "compiler/ir/computation.h"

namespace lw::inline ir {

std::string to_text(const Expr& expr);

/// Kernel text, which parses back to the same computation.
std::string to_text(const Computation& computation);

/// The text without extents, strides and integer constants: equal for computations that differ only in shape.
std::string family_text(const Computation& computation);

/// In text, a conversion to f64 has such an expression computed in f64, unless it is marked as f32.
bool is_f32_of_literals(const Expr& expr);

}  // namespace lw::inline ir
