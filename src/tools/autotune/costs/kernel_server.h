#pragma once

#include <span>
#include <string_view>

namespace loopwright::autotune {

/// The worker program's argument for this service.
constexpr std::string_view kKernelService = "kernels";

/// The whole of a worker that runs device kernels. Returns the exit status.
int serve_kernels(std::span<char* const> arguments);

}  // namespace loopwright::autotune
