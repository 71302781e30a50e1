#pragma once

#include <string>

#include "loopwright/autotune/kernel.h"
#include "support/driver/device.h"

namespace loopwright::autotune {

/// As `with_macros`, and with what Kernel Tuner adds: `kernel_tuner`, `grid_size_x`, `block_size_x` and so
/// on, and its treatment of parameters with `loop_unroll_factor` in their names.
std::string with_kernel_tuner_macros(const DeviceKernel& kernel, const Configuration& configuration,
                                     const lw::driver::Grid& grid);

}  // namespace loopwright::autotune
