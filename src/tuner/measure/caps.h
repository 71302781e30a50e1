#pragma once

#include <optional>
#include <string>

#include "compiler/codegen/any_kernel.h"

// Each says which of the target's caps is broken, if one is, in words that follow a kernel's name.

namespace lw::measure {

/// Needs no machine code.
std::optional<std::string> broken_scratch_cap(const lower::Signature& signature, const Target& target);
std::optional<std::string> broken_cap(const codegen::AnyKernel& kernel, const Target& target);

}  // namespace lw::measure
