#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "loopwright/autotune/space.h"

// How a configuration reaches the code that is tuned. Both throw Error for a name or a value that cannot.

namespace loopwright::autotune {

/// NAME=value for each parameter.
std::vector<std::string> environment_variables(const Configuration& configuration);

/// The source after a `#define` for each parameter, with its own line numbers. Unlike a `-D` flag, a
/// definition cannot be split at its spaces.
std::string with_macros(const Configuration& configuration, std::string_view source);

}  // namespace loopwright::autotune
