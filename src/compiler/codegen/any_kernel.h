#pragma once

#include <variant>

#include "compiler/codegen/cpu/kernel.h"
#include "compiler/codegen/gpu/gpu_kernel.h"

namespace lw::codegen {

using AnyKernel = std::variant<Kernel, GpuKernel>;

inline const lower::Signature& signature_of(const AnyKernel& kernel) {
  return std::visit([](const auto& code) -> const lower::Signature& { return code.signature(); }, kernel);
}

}  // namespace lw::codegen
