#include "tools/autotune/costs/kernel_setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/base/worker_memory.h"
#include "tools/autotune/costs/deadline.h"

namespace loopwright::autotune {
namespace {

using Extent = DeviceKernel::Extent;

/// Suits any element type that a check may read.
constexpr std::size_t kAlignment = 64;

std::string text_of(const Extent& extent) { return fmt::to_string(fmt::join(extent, " x ")); }

/// Nothing if it overflows.
std::optional<std::int64_t> product(std::span<const std::int64_t> factors) {
  std::int64_t result = 1;
  for (const std::int64_t factor : factors) {
    if (__builtin_mul_overflow(result, factor, &result)) return std::nullopt;
  }
  return result;
}

bool fits(const Extent& group, const lw::driver::DeviceInfo& device) {
  return std::ranges::equal(group, device.max_group_extent, std::less_equal()) &&
         product(group).value_or(INT64_MAX) <= device.max_group_size;
}

}  // namespace

void validate(const DeviceKernel& kernel) {
  const bool cuda = kernel.language == Language::Cuda;
  if (kernel.name.empty()) lw::fail("a kernel needs a name");
  if (kernel.source.find('\0') != std::string::npos) {
    lw::fail("the source of {} has NUL characters; if it is UTF-16, save it as UTF-8", kernel.name);
  }
  if (!kernel.outer) lw::fail("the kernel {} needs a {}", kernel.name, cuda ? "grid" : "global size");
  if (cuda && !kernel.inner) lw::fail("the kernel {} needs a block", kernel.name);
  if (kernel.kernel_tuner_macros && !kernel.inner) lw::fail("the kernel {} needs a local size", kernel.name);
  if (kernel.runs < 1) lw::fail("a kernel needs at least 1 timed run, not {}", kernel.runs);
  if (kernel.warmups < 0) lw::fail("a kernel cannot have {} warm-ups", kernel.warmups);
  check_timeout(kernel.timeout);
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    const KernelArgument& argument = kernel.arguments[i];
    if (argument.kind != KernelArgument::Kind::Buffer && argument.bytes.empty())
      lw::fail("argument {} has no bytes", i);
    if (argument.kind != KernelArgument::Kind::Symbol) continue;
    if (!cuda) lw::fail("argument {} is a symbol, which only CUDA has: make it a buffer", i);
    if (argument.name.empty()) lw::fail("argument {} is a symbol, and needs its variable's name", i);
  }
  for (const ResultCheck& check : kernel.checks) {
    if (check.argument >= kernel.arguments.size()) {
      lw::fail("argument {} cannot be checked: there are {}, counted from 0", check.argument,
               kernel.arguments.size());
    }
    if (kernel.arguments[check.argument].kind != KernelArgument::Kind::Buffer) {
      lw::fail("argument {} cannot be checked: only a buffer can", check.argument);
    }
    if (!check.difference) lw::fail("the check of argument {} has no function", check.argument);
  }
}

MemoryLayout layout_of(const DeviceKernel& kernel) {
  MemoryLayout layout;
  const auto reserve = [&](std::size_t size) {
    return std::exchange(layout.total_bytes,
                         layout.total_bytes + (size + kAlignment - 1) / kAlignment * kAlignment);
  };
  for (const KernelArgument& argument : kernel.arguments) {
    layout.arguments.push_back({.kind = argument.kind,
                                .name = argument.name,
                                .size = argument.bytes.size(),
                                .input_offset = reserve(argument.bytes.size())});
  }
  layout.input_bytes = layout.total_bytes = lw::WorkerMemory::whole_pages(layout.total_bytes);
  for (const ResultCheck& check : kernel.checks) {
    SharedArgument& argument = layout.arguments[check.argument];
    if (!argument.result_offset) argument.result_offset = reserve(argument.size);
  }
  return layout;
}

std::variant<lw::driver::Grid, std::string> grid_of(const DeviceKernel& kernel,
                                                    const Configuration& configuration,
                                                    const lw::driver::DeviceInfo& device) {
  const bool cuda = kernel.language == Language::Cuda;
  const std::string_view outer_name = cuda ? "grid" : "global size";
  const std::string_view inner_name = cuda ? "block" : "local size";

  const Extent outer = kernel.outer(configuration);
  if (std::ranges::min(outer) < 1) return fmt::format("the {} {} is empty", outer_name, text_of(outer));
  if (!kernel.inner) return lw::driver::Grid{outer};

  const Extent inner = kernel.inner(configuration);
  if (std::ranges::min(inner) < 1) return fmt::format("the {} {} is empty", inner_name, text_of(inner));
  if (!fits(inner, device)) {
    return fmt::format("the {} {} is too large for {}, which takes up to {} and {} in all", inner_name,
                       text_of(inner), device.name, text_of(device.max_group_extent), device.max_group_size);
  }
  lw::driver::Grid grid{outer, inner};
  for (std::size_t i = 0; cuda && i < outer.size(); ++i) {
    if (__builtin_mul_overflow(outer[i], inner[i], &grid.items[i])) {
      return fmt::format("the grid {} is too large", text_of(outer));
    }
  }
  return grid;
}

}  // namespace loopwright::autotune
