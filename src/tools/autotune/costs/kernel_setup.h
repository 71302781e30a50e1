#pragma once

#include "tools/autotune/costs/kernel_protocol.h"

// From a DeviceKernel to what its worker needs.

namespace loopwright::autotune {

/// Throws Error for what no configuration could run.
void validate(const DeviceKernel& kernel);

MemoryLayout layout_of(const DeviceKernel& kernel);

/// A configuration's launch sizes, or why the device cannot take them.
std::variant<lw::driver::Grid, std::string> grid_of(const DeviceKernel& kernel,
                                                    const Configuration& configuration,
                                                    const lw::driver::DeviceInfo& device);

}  // namespace loopwright::autotune
