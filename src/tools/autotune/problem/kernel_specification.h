#pragma once

#include <filesystem>

#include "loopwright/autotune/kernel.h"
#include "tools/autotune/problem/field.h"

namespace loopwright::autotune {

/// From a T1 file's KernelSpecification. The files that it names are relative to `folder`.
DeviceKernel read_kernel(const Field& section, const Space& space, const std::filesystem::path& folder);

}  // namespace loopwright::autotune
