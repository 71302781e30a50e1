#pragma once

#include "compiler/target/target.h"
#include "support/driver/device.h"

namespace lw::inline target {

bool names_gpu(std::string_view name);

/// Asks the driver. Throws Error, saying which of library, driver, platform and device is missing.
Target find_gpu(std::string_view name);

driver::DeviceId device_id(const Target& target);

/// The threads for the compiler's own work: a CPU's as they are set, and every core for a GPU.
int compiling_threads(const Target& target);

}  // namespace lw::inline target
