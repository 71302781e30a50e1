#include "tools/autotune/costs/kernel_tuner_macros.h"

#include <algorithm>

#include "support/base/arithmetic.h"
#include "tools/autotune/costs/c_source.h"
#include "tools/autotune/costs/definitions.h"

namespace loopwright::autotune {

std::string with_kernel_tuner_macros(const DeviceKernel& kernel, const Configuration& configuration,
                                     const lw::driver::Grid& grid) {
  std::string prelude;
  const auto define = [&](const std::string& name, std::int64_t value) {
    if (std::ranges::count(configuration.parameters(), name, &Parameter::name) == 0)
      prelude += fmt::format("#define {} {}\n", name, value);
  };
  define("kernel_tuner", 1);
  const lw::driver::Extent block = grid.group.value_or(lw::driver::Extent{1, 1, 1});
  for (std::size_t axis = 0; axis < block.size(); ++axis) {
    define(fmt::format("grid_size_{}", "xyz"[axis]), lw::ceil_div(grid.items[axis], block[axis]));
    define(fmt::format("block_size_{}", "xyz"[axis]), block[axis]);
  }

  std::string source = kernel.source;
  const std::vector<Value> values = configuration.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::string& name = configuration.parameters()[i].name;
    const auto* factor = std::get_if<std::int64_t>(&values[i].variant());
    if (factor == nullptr || name.find("loop_unroll_factor") == std::string::npos) continue;
    // 0 leaves the unrolling to the compiler.
    if (*factor == 0) source = replace_directive(source, {"pragma", "unroll", name}, "");
    // CUDA expands no macros in `#pragma unroll`, so there the name finds this constant.
    if (kernel.language == Language::Cuda) prelude += fmt::format("constexpr int {} = {};\n", name, *factor);
  }
  return prelude + with_macros(configuration, source);
}

}  // namespace loopwright::autotune
