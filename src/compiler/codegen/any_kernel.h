#pragma once

#include <variant>

#include "codegen/cpu/kernel.h"
#include "codegen/gpu/gpu_kernel.h"

namespace lw {

using AnyKernel = std::variant<Kernel, GpuKernel>;

inline const Signature& signature_of(const AnyKernel& kernel) {
  return std::visit([](const auto& code) -> const Signature& { return code.signature(); }, kernel);
}

}  // namespace lw
