#pragma once

#include <string>

#include "loopwright/export.h"

// For the Python package's list of execution providers. This is no part of the stable interface.

namespace loopwright::internal {

/// Whether this machine has the processor or the device that a target names.
LOOPWRIGHT_API bool has_target(const std::string& name);

}  // namespace loopwright::internal
