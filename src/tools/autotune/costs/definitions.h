#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loopwright/autotune/space.h"

// How a configuration reaches the code that is tuned. A name or a value that cannot is refused with Error.

namespace loopwright::autotune {

/// NAME=value for each parameter.
std::vector<std::string> environment_variables(const Configuration& configuration);

/// The source after a `#define` for each parameter, with its own line numbers. Unlike a `-D` flag, a
/// definition cannot be split at its spaces. The result does not compile if it redefines a parameter.
std::string with_macros(const Configuration& configuration, std::string_view source);

/// The parameter whose redefinition a compiler's log reports, if any.
std::optional<std::string> redefined_parameter(const Configuration& configuration, std::string_view log);

}  // namespace loopwright::autotune
