#pragma once

#include <string>
#include <vector>

#include "compiler/codegen/kernel_check.h"

namespace lw::testing {

/// On the first OpenCL device, or on the target that LOOPWRIGHT_TEST_GPU names.
CheckOptions on_gpu();

/// A GPU that need not be there, to lower and print for.
Target described_h100();

struct NamedKernel {
  std::string name;
  std::string text;
};

/// One for each rule, with extents that no tile divides.
/// simulator.
std::vector<NamedKernel> kernels_for_each_rule();

}  // namespace lw::testing
