#pragma once

#include <array>
#include <string_view>

#include "frontend/lang/term.h"

namespace lw::lang {

/// Functions of one float that are written out with the IR's own operations.
inline constexpr std::array<std::string_view, 6> kDerivedFunctions{"tan",  "sigmoid", "rsqrt",
                                                                   "exp2", "log2",    "log10"};

/// `repeated_nodes` counts, for a whole text, what has been written out twice. It has a limit, since nesting
/// would double the size of an expression at each level.
Term derived_function(std::string_view name, const Term& x, int64_t& repeated_nodes);

}  // namespace lw::lang
