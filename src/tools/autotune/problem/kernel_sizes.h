#pragma once

#include <cstdint>

#include "loopwright/autotune/kernel.h"
#include "tools/autotune/problem/field.h"

namespace loopwright::autotune {

/// Sets `outer` and `inner` from a KernelSpecification, for a kernel whose language is set.
void read_launch_sizes(const Field& section, const Space& space, DeviceKernel& kernel);

/// An argument's Size, which is the same for every configuration.
std::int64_t read_fixed_size(const Field& size, const Field& section, const Space& space);

}  // namespace loopwright::autotune
