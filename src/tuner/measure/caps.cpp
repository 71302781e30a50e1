#include "tuner/measure/caps.h"

#include <fmt/format.h>

namespace lw::measure {

std::optional<std::string> broken_scratch_cap(const lower::Signature& signature, const Target& target) {
  const auto bytes = static_cast<int64_t>(signature.workspace_bytes(target.threads));
  const int64_t cap = target.max_scratch_bytes.value_or(bytes);
  if (bytes <= cap) return std::nullopt;
  return fmt::format("needs {} bytes of scratch memory, over the cap of {}", bytes, cap);
}

std::optional<std::string> broken_cap(const codegen::AnyKernel& kernel, const Target& target) {
  // A GPU has no caps.
  if (target.gpu) return std::nullopt;
  const int64_t bytes = std::get<codegen::Kernel>(kernel).code_bytes();
  const int64_t cap = target.max_code_bytes.value_or(bytes);
  if (bytes <= cap) return broken_scratch_cap(codegen::signature_of(kernel), target);
  return fmt::format("has {} bytes of code, over the cap of {}", bytes, cap);
}

}  // namespace lw::measure
