#pragma once

#include <array>
#include <string_view>

#include "frontend/lang/term.h"

namespace lw::lang {

/// Functions of one float that are written out with the IR's own operations.
inline constexpr std::array<std::string_view, 6> kDerivedFunctions{"tan",  "sigmoid", "rsqrt",
                                                                   "exp2", "log2",    "log10"};

/// `tan` writes its operand out twice.
Term derived_function(std::string_view name, const Term& x);

Term clamped(const Term& x, const Term& least, const Term& most);

}  // namespace lw::lang
